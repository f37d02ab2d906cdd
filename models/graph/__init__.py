"""Reviews as a graph: its nodes, their counters, and the evidence that follows from them."""
