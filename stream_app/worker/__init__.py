"""The Faust worker: events from Kafka through the detector, into Redis and out again."""
