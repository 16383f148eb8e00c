"""Sources and sinks outside the lake: files, Kafka and Delta tables."""
