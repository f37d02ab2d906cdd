"""The live state in a data folder, on SQLite: the whole product with no Kafka or Redis."""
