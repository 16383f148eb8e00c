"""Kafka topics, read through confluent-kafka."""
