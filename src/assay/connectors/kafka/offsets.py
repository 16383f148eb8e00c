"""How far each partition has landed, and the splits that it has yet to land.

A partition is cut into fixed blocks of offsets. Each block has a name, and grows as a file does,
so that a message has the same origin however the stream was cut into updates.
"""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from assay.connectors.contract import Split
from assay.connectors.kafka.options import Partition

BLOCK = 1_000_000
STARTED = ("kafka:started", "")
"""The offset of a read that has looked once. Partitions that come later land from their start."""

_USUAL_BYTES = 256  # Kafka does not tell the size of a range


@dataclass(frozen=True)
class Position:
    partition: Partition
    topic_id: str
    offset: int
    """The next to land."""

    @property
    def name(self) -> str:
        return f"kafka:{self.partition.topic}/{self.partition.number}/{self.topic_id}"

    @property
    def stored(self) -> str:
        return json.dumps([*self.partition, self.topic_id, self.offset])


def positions_in(landed: Mapping[str, str]) -> dict[Partition, dict[str, int]]:
    """The next offset of each partition, by the ids that its topic has had."""
    found: dict[Partition, dict[str, int]] = {}
    for name, stored in landed.items():
        if name.startswith("kafka:") and stored:
            topic, number, topic_id, offset = json.loads(stored)
            by_id = found.setdefault(Partition(topic, number), {})
            by_id[topic_id] = max(offset, by_id.get(topic_id, 0))
    return found


def splits_from(start: Position, end: int) -> Iterator[Split]:
    """A split's `detail` is the position after it."""
    first = start.offset
    while first < end:
        until = min(end, (first // BLOCK + 1) * BLOCK)
        after = Position(start.partition, start.topic_id, until)
        name = f"{start.name}-{first // BLOCK}"
        yield Split(
            name, (until - first) * _USUAL_BYTES, first_record=first, until=until, detail=after
        )
        first = until
