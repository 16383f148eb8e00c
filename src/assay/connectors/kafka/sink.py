"""Writes rows as Kafka messages, from the columns that Spark's Kafka sink takes."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

import pyarrow as pa
from pyspark.sql.types import StructType

from assay.connectors.kafka.connection import Connection, connection_for
from assay.errors import CodeError, UpdateError
from assay.project.paths import PathMap

_TYPES = {
    "value": ("string", "binary"),
    "key": ("string", "binary"),
    "topic": ("string",),
    "partition": ("int",),
    "headers": ("array<struct<key:string,value:binary>>",),
}
_QUEUE_KBYTES = 65_536


def check(options: Mapping[str, str], schema: StructType, path_map: PathMap) -> None:
    connection_for(options, path_map, writing=True)
    types = {field.name.lower(): field.dataType.simpleString() for field in schema}
    if "value" not in types:
        hint = 'Make one, as in select(F.to_json(F.struct("*")).alias("value")).'
        raise CodeError("A Kafka sink needs a column `value`.", hint=hint)
    if "topic" not in types and "topic" not in options:
        raise CodeError("A Kafka sink needs the option `topic`, or a column of that name.")
    for name, allowed in _TYPES.items():
        if types.get(name, allowed[0]) not in allowed:
            raise CodeError(
                f"A Kafka sink's `{name}` is {' or '.join(allowed)}, not {types[name]}."
            )


def produce(
    options: Mapping[str, str], batches: Iterable[pa.RecordBatch], path_map: PathMap
) -> None:
    """Returns once the brokers have confirmed every message."""
    from confluent_kafka import KafkaException

    from assay.connectors.kafka.cluster import ClientErrors

    connection = connection_for(options, path_map, writing=True)
    errors = ClientErrors(connection)
    producer = _producer(connection, errors)
    refusals: list[str] = []

    def confirmed(error: Any, message: Any) -> None:
        errors.answered()
        if error and not refusals:
            refusals.append(f"the topic `{message.topic()}`: {error.str()}")

    def wait_for_all() -> None:
        errors.answered()  # the time that the engine took to give the rows is not the brokers'
        while producer.flush(0.05) and not refusals:
            errors.check()
        if refusals:
            raise errors.error(refusals[0])

    try:
        for message in _messages(options, batches):
            try:
                producer.produce(**message, on_delivery=confirmed)
            except BufferError:
                wait_for_all()
                producer.produce(**message, on_delivery=confirmed)
        wait_for_all()
    except KafkaException as error:
        raise errors.error(error.args[0].str()) from None
    finally:
        producer.purge()


def _producer(connection: Connection, on_error: Callable[[Any], None]) -> Any:
    from confluent_kafka import Producer

    largest = connection.settings["message.max.bytes"]
    kbytes = max(_QUEUE_KBYTES, int(largest) // 1024 + 1 if largest.isdecimal() else 0)
    defaults = {"queue.buffering.max.kbytes": kbytes, "topic.metadata.propagation.max.ms": 3000}
    return connection.open(Producer, on_error, defaults)


def _messages(
    options: Mapping[str, str], batches: Iterable[pa.RecordBatch]
) -> Iterator[dict[str, Any]]:
    for batch in batches:
        lowered = batch.rename_columns([name.lower() for name in batch.schema.names])
        for row in lowered.select([n for n in _TYPES if n in lowered.schema.names]).to_pylist():
            row["topic"] = options.get("topic", row.get("topic"))
            if row["topic"] is None:
                raise UpdateError("A row's `topic` is NULL.", hint="Fix the flow, and refresh it.")
            if row.get("headers"):
                row["headers"] = [(header["key"], header["value"]) for header in row["headers"]]
            yield {name: value for name, value in row.items() if value is not None}
