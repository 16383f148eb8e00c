"""Compares what the brokers hold with what has landed."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import chain, zip_longest

from assay.connectors.contract import Discovery
from assay.connectors.kafka.cluster import Cluster, Topic
from assay.connectors.kafka.offsets import STARTED, Position, positions_in, splits_from
from assay.connectors.kafka.options import EARLIEST, LATEST, Bound, Partition, ReadOptions
from assay.errors import UpdateError, nearest

_GO_ON = "To go on with what is there, set the option failOnDataLoss to false."


class TopicError(UpdateError):
    """A topic does not hold what the read must have of it."""


@dataclass(frozen=True)
class _Span:
    topic_id: str
    low: int
    high: int


def discover(cluster: Cluster, options: ReadOptions, landed: Mapping[str, str]) -> Discovery:
    known = {p: ids for p, ids in positions_in(landed).items() if options.wants(p)}
    spans = _spans(cluster, options, _topics(cluster, options, known))
    if STARTED[0] in landed:
        starts = {p: _resumed(p, span, known.get(p, {}), options) for p, span in spans.items()}
    else:
        starts = _offsets(cluster, options, options.start, spans)
    ends = _offsets(cluster, options, options.end, spans)
    positions = [Position(p, span.topic_id, starts[p]) for p, span in spans.items()]
    # In turns, so that a backlog lands in about the order in which it was written.
    turns = zip_longest(*(splits_from(start, ends[start.partition]) for start in positions))
    fresh = [one for one in positions if one.topic_id not in known.get(one.partition, {})]
    offsets = [STARTED, *((start.name, start.stored) for start in fresh)]
    return Discovery(
        splits=[split for split in chain.from_iterable(turns) if split],
        offsets=[(name, offset) for name, offset in offsets if name not in landed],
    )


def _topics(
    cluster: Cluster, options: ReadOptions, known: Mapping[Partition, object]
) -> dict[str, Topic]:
    names = list(options.topics)
    if options.pattern:
        names = list(filter(options.pattern.fullmatch, cluster.topic_names()))
    topics = cluster.topics(names)
    had = {partition.topic for partition in known}
    if (gone := sorted(had - topics.keys())) and options.fail_on_loss:
        raise TopicError(f"The topic `{gone[0]}` has been deleted.", hint=_GO_ON)
    if missing := sorted(set(options.topics) - topics.keys() - had):
        hint = nearest(missing[0], cluster.topic_names())
        raise TopicError(f"There is no topic `{missing[0]}`.", hint=hint)
    for partition in sorted(options.assigned):
        if partition.topic in topics and partition not in topics[partition.topic].partitions:
            raise TopicError(f"There is no {partition}.")
    return topics


def _spans(
    cluster: Cluster, options: ReadOptions, topics: Mapping[str, Topic]
) -> dict[Partition, _Span]:
    wanted = [p for topic in topics.values() for p in topic.partitions if options.wants(p)]
    low, high = (cluster.offsets(dict.fromkeys(wanted, end)) for end in (EARLIEST, LATEST))
    return {p: _Span(topics[p.topic].id, low[p], high[p]) for p in sorted(wanted)}


def _resumed(
    partition: Partition, span: _Span, by_id: Mapping[str, int], options: ReadOptions
) -> int:
    if span.topic_id in by_id:
        # Even with failOnDataLoss off: new messages would take landed offsets, and be skipped.
        _require_reached(partition, span, by_id[span.topic_id])
        return _within(partition, span, by_id[span.topic_id], options)
    if by_id and options.fail_on_loss:
        raise TopicError(
            f"The topic `{partition.topic}` is not the one that has landed so far: it was "
            "recreated, or this is another cluster.",
            hint=_GO_ON,
        )
    return _within(partition, span, 0, options)


def _within(partition: Partition, span: _Span, offset: int, options: ReadOptions) -> int:
    if offset < span.low and options.fail_on_loss:
        raise TopicError(
            f"The offsets {offset} to {span.low - 1} of {partition} were deleted before they "
            "landed, by retention or by hand.",
            hint=_GO_ON,
        )
    if options.fail_on_loss:
        _require_reached(partition, span, offset)
    return max(offset, span.low)


def _require_reached(partition: Partition, span: _Span, offset: int) -> None:
    if offset > span.high:
        raise TopicError(
            f"The offset {offset} is wanted next, but {partition} ends before {span.high}.",
            hint="If the broker has lost messages, read the topic again with a full refresh.",
        )


def _offsets(
    cluster: Cluster, options: ReadOptions, bound: Bound, spans: Mapping[Partition, _Span]
) -> dict[Partition, int]:
    wanted = {partition: bound.of(partition) for partition in spans}
    starting = bound is options.start
    if bound.is_time:
        wanted = cluster.offsets({partition: max(at, 0) for partition, at in wanted.items()})
        late = [partition for partition, offset in wanted.items() if offset == LATEST]
        if late and starting and options.late_start_fails:
            raise TopicError(
                f"No message of {late[0]} is as late as `{bound.option}`.",
                hint="To start at its end, set startingOffsetsByTimestampStrategy to latest.",
            )
    found = {}
    for partition, span in spans.items():
        offset = {EARLIEST: span.low, LATEST: span.high}.get(wanted[partition], wanted[partition])
        found[partition] = (
            _within(partition, span, offset, options) if starting else min(offset, span.high)
        )
    return found
