"""What is stored: rows, the contract of a store, and a store in memory."""
