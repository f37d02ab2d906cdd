"""Events that arrive over HTTP, on their way to Kafka and the detector."""
