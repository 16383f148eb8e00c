"""Spark's options for a read from Kafka: which partitions, and from where to where."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from assay.connectors.contract import Request
from assay.connectors.options import GivenOptions, known_options
from assay.errors import CodeError

EARLIEST, LATEST = -2, -1

_SUBSCRIPTIONS = ("subscribe", "subscribePattern", "assign")
_BOUNDS = ("Timestamp", "OffsetsByTimestamp", "Offsets")  # the strongest first
_READ = (
    *_SUBSCRIPTIONS,
    *(side + bound for side in ("starting", "ending") for bound in _BOUNDS),
    *("startingOffsetsByTimestampStrategy", "failOnDataLoss", "includeHeaders"),
)
# These pace or spread Spark's work, and change no row.
_IGNORED = (
    *("maxOffsetsPerTrigger", "minOffsetsPerTrigger", "maxTriggerDelay", "minPartitions"),
    *("maxRecordsPerPartition", "kafkaConsumer.pollTimeoutMs", "fetchOffset.numRetries"),
    *("fetchOffset.retryIntervalMs", "groupIdPrefix", "checkpointLocation"),
)


class Partition(NamedTuple):
    topic: str
    number: int

    def __str__(self) -> str:
        return f"partition {self.number} of the topic `{self.topic}`"


@dataclass(frozen=True)
class Bound:
    """Where a read starts or ends: at an offset, at EARLIEST or LATEST, or at a time."""

    option: str
    everywhere: int | None = None
    listed: Mapping[Partition, int] = field(default_factory=dict)
    is_time: bool = False

    def of(self, partition: Partition) -> int:
        value = self.listed.get(partition, self.everywhere)
        if value is None:
            raise CodeError(
                f"`{self.option}` lacks {partition}.",
                hint="List every partition. As an offset, -2 is the earliest and -1 the latest.",
            )
        return value


@dataclass(frozen=True)
class ReadOptions:
    topics: tuple[str, ...]
    pattern: re.Pattern[str] | None
    assigned: frozenset[Partition]
    start: Bound
    end: Bound
    late_start_fails: bool
    """A starting time after a partition's last message is an error."""
    fail_on_loss: bool
    headers: bool

    def wants(self, partition: Partition) -> bool:
        if self.pattern:
            return bool(self.pattern.fullmatch(partition.topic))
        return partition in self.assigned if self.assigned else partition.topic in self.topics


def subscription_name(options: Mapping[str, str]) -> str:
    """What messages call the read. It holds no setting that may be a secret."""
    wanted = [name.lower() for name in _SUBSCRIPTIONS]
    return "kafka:" + "".join(value for key, value in options.items() if key.lower() in wanted)


def read_options(request: Request) -> ReadOptions:
    if request.schema:
        raise CodeError(
            "A read from Kafka has fixed columns, and takes no schema.",
            hint="Parse its `value`, for instance with from_json.",
        )
    lowered = known_options(dict(request.options), _READ + _IGNORED, "A read from Kafka", "kafka.")
    given = {name: lowered[name.lower()] for name in _READ if name.lower() in lowered}
    values, streaming = GivenOptions(given), request.streaming
    if sum(name in given for name in _SUBSCRIPTIONS) != 1:
        raise CodeError("A read from Kafka needs one of subscribe, subscribePattern and assign.")
    assigned = _assigned(given)
    listed = [topic.strip() for topic in given.get("subscribe", "").split(",") if topic.strip()]
    if not (listed or assigned or given.get("subscribePattern")):
        raise CodeError("The read from Kafka names no topic.")
    start, end = _bound(given, "starting", EARLIEST), _bound(given, "ending", LATEST)
    if streaming and end.option in given:
        raise CodeError(f"A stream has no end, and so takes no `{end.option}`.")
    if not streaming and not start.is_time and LATEST in (start.everywhere, *start.listed.values()):
        raise CodeError("A batch read cannot start at the latest offset.")
    if not end.is_time and EARLIEST in (end.everywhere, *end.listed.values()):
        raise CodeError("A read cannot end at the earliest offset.")
    late_start = values.choice("startingOffsetsByTimestampStrategy", ("error", "latest"))
    return ReadOptions(
        topics=tuple(sorted({*listed, *(partition.topic for partition in assigned)})),
        pattern=_pattern(given.get("subscribePattern")),
        assigned=assigned,
        start=start,
        end=end,
        late_start_fails=late_start != "latest",
        fail_on_loss=values.flag("failOnDataLoss", True),
        headers=values.flag("includeHeaders"),
    )


def _pattern(text: str | None) -> re.Pattern[str] | None:
    try:
        return re.compile(text.strip()) if text else None
    except re.error as error:
        raise CodeError(f"`subscribePattern` is not a regular expression: {error}.") from None


def _assigned(given: Mapping[str, str]) -> frozenset[Partition]:
    try:
        topics: dict[str, Any] = json.loads(given.get("assign", "{}"))
        return frozenset(Partition(topic, int(n)) for topic in topics for n in topics[topic])
    except (TypeError, ValueError):
        raise CodeError('`assign` is written as {"topic": [0, 1]}.') from None


def _bound(given: Mapping[str, str], side: str, default: int) -> Bound:
    option = next((side + bound for bound in _BOUNDS if side + bound in given), None)
    if option is None:
        return Bound(f"{side}Offsets", default)
    text, is_time = given[option].strip(), option.endswith("Timestamp")
    if not is_time and text.lower() in ("earliest", "latest"):
        return Bound(option, EARLIEST if text.lower() == "earliest" else LATEST)
    by_partition = "Offsets" in option
    try:
        if not by_partition:
            return Bound(option, int(text), is_time=True)
        listed = {
            Partition(topic, int(number)): int(value)
            for topic, values in json.loads(text).items()
            for number, value in values.items()
        }
    except (AttributeError, TypeError, ValueError):
        form = '{"topic": {"0": 23}}' if by_partition else "milliseconds since 1970"
        raise CodeError(f"`{option}` is {'earliest, latest or ' * (not is_time)}{form}.") from None
    return Bound(option, listed=listed, is_time=is_time)
