"""Reads ranges of offsets as Arrow batches with Spark's columns."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from typing import Any

import numpy as np
import pyarrow as pa
from confluent_kafka import Consumer, KafkaError, Message, TopicPartition

from assay.connectors.contract import RECORD, SPLIT, Receipt, Split
from assay.connectors.kafka.cluster import ClientErrors, Cluster
from assay.connectors.kafka.connection import Connection
from assay.connectors.kafka.discovery import TopicError
from assay.connectors.kafka.offsets import Position

_CONSUMER = {
    "group.id": "assay",  # the client wants one, but it neither joins it nor commits to it
    "enable.auto.commit": False,
    "enable.partition.eof": True,
    "auto.offset.reset": "error",
    "isolation.level": "read_committed",
    # A fetch that waits at the end of one partition holds up the next partition's.
    "fetch.wait.max.ms": 10,
    "fetch.queue.backoff.ms": 10,
    "queued.max.messages.kbytes": 16_384,
}
_BATCH_ROWS = 65_536
_BATCH_BYTES = 32 << 20
_AT_ONCE = 8192
_WAIT_SECONDS = 0.02


def read_splits(
    connection: Connection, splits: Sequence[Split], schema: pa.Schema
) -> Iterator[pa.RecordBatch | Receipt]:
    """A fault stops the whole read: were one split held, a later one would land past it."""
    errors = ClientErrors(connection)
    with closing(connection.open(Consumer, errors, _CONSUMER)) as consumer:
        for index, split in enumerate(splits):
            count = 0
            for messages in _batched(_fetched(consumer, split, errors)):
                count += len(messages)
                yield _as_arrow(messages, index, split.detail, schema)
            yield Receipt(index, count, split.detail.stored)
    _require_same_topics(connection, [split.detail for split in splits])


def _fetched(consumer: Any, split: Split, errors: ClientErrors) -> Iterator[list[Any]]:
    """Aborted transactions and compaction leave gaps, so the last offset may never come."""
    end: Position = split.detail
    reached = split.first_record
    got: list[Any]
    consumer.assign([TopicPartition(*end.partition, reached)])
    while reached < end.offset:
        errors.answered()
        while not (got := consumer.consume(min(_AT_ONCE, end.offset - reached), _WAIT_SECONDS)):
            errors.check()
        if events := list(filter(None, map(Message.error, got))):
            _require_no_fault(events, end, errors)
            if not (got := [one for one in got if not _is_about_group(one.error())]):
                continue
        # An event at the partition's end has the offset that comes next.
        reached = got[-1].offset() + (not got[-1].error())
        if reached > end.offset or events:
            got = [one for one in got if not one.error() and one.offset() < end.offset]
        yield got


def _require_no_fault(events: Sequence[KafkaError], end: Position, errors: ClientErrors) -> None:
    for error in events:
        if error.code() == KafkaError._AUTO_OFFSET_RESET:
            raise TopicError(
                f"Messages of {end.partition} were deleted while they were read.",
                hint="The next run says which.",
            )
        if error.code() != KafkaError._PARTITION_EOF and not _is_about_group(error):
            raise errors.error(error.str())


def _is_about_group(error: KafkaError | None) -> bool:
    """The right to read a topic is enough, as no group is used."""
    return error is not None and error.code() == KafkaError.GROUP_AUTHORIZATION_FAILED


def _batched(fetched: Iterator[list[Any]]) -> Iterator[list[Any]]:
    batch: list[Any] = []
    size = 0
    for messages in fetched:
        batch += messages
        size += sum(map(len, messages))
        if len(batch) >= _BATCH_ROWS or size >= _BATCH_BYTES:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _as_arrow(messages: list[Any], split: int, end: Position, schema: pa.Schema) -> pa.RecordBatch:
    count = len(messages)
    offsets = np.fromiter(map(Message.offset, messages), np.int64, count)
    kinds, times = np.array(list(map(Message.timestamp, messages)), np.int64).T
    values: dict[str, Any] = {
        "key": list(map(Message.key, messages)),
        "value": list(map(Message.value, messages)),
        "topic": pa.repeat(end.partition.topic, count),
        "partition": np.full(count, end.partition.number, np.int32),
        "offset": offsets,
        "timestamp": times * 1000,
        "timestampType": (kinds - 1).astype(np.int32),  # Java counts them from -1
    }
    if "headers" in schema.names:
        values["headers"] = [headers or None for headers in map(Message.headers, messages)]
    columns = {field.name: pa.array(values[field.name], field.type) for field in schema}
    return pa.record_batch({**columns, SPLIT: np.full(count, split, np.int32), RECORD: offsets})


def _require_same_topics(connection: Connection, ends: Sequence[Position]) -> None:
    ids = {end.partition.topic: end.topic_id for end in ends}
    topics = Cluster(connection).topics(ids)
    for name, topic_id in ids.items():
        if name not in topics or topics[name].id != topic_id:
            raise TopicError(f"The topic `{name}` was deleted while it was read.")
