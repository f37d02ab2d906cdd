"""Everything that talks to Kafka through kafka-python."""
