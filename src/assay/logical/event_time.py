"""Event time in a query: the column and delay of a `withWatermark`, and the start of a window."""

import re
from collections.abc import Sequence
from datetime import timedelta

from pyspark.sql.types import TimestampNTZType, TimestampType

from assay.errors import CodeError
from assay.logical import build, driving_path, tree
from assay.logical.resolver import Resolver
from assay.logical.scans import scan_of
from assay.logical.tree import Expression, Relation

_SECOND = 1_000_000
# Spark counts a month of delay as 31 days.
MICROS = {
    "microsecond": 1,
    "millisecond": 1_000,
    "second": _SECOND,
    "minute": 60 * _SECOND,
    "hour": 3_600 * _SECOND,
    "day": 86_400 * _SECOND,
    "week": 7 * 86_400 * _SECOND,
    "month": 31 * 86_400 * _SECOND,
    "year": 12 * 31 * 86_400 * _SECOND,
}
_AMOUNT = re.compile(rf"\s*'?(\d+(?:\.\d+)?)'?\s+({'|'.join(MICROS)})s?\s*")


def event_time(node: Relation) -> Expression:
    return build.written_column(node.with_watermark.event_time)


def delay_of(node: Relation) -> timedelta:
    written = node.with_watermark.delay_threshold
    if (delay := parse_duration(written)) is None:
        raise CodeError(
            f"`{written}` is not a watermark's delay.", hint='Write it as "10 minutes".'
        )
    return delay


def tumbling_start(window: Expression) -> Expression | None:
    """In microseconds, for a call of `window` that states only a length. It is much cheaper."""
    time, length, *more = window.unresolved_function.arguments
    if more or "." in length.literal.string or not (width := parse_duration(length.literal.string)):
        return None
    moment = build.call("unix_micros", build.cast(time, TimestampType()))
    step = build.long(width // timedelta(microseconds=1))
    return build.call("-", moment, build.call("pmod", moment, step))


def parse_duration(written: str) -> timedelta | None:
    text = written.strip().lower().removeprefix("interval")
    if not text or _AMOUNT.sub("", text):
        return None
    return timedelta(microseconds=sum(float(n) * MICROS[unit] for n, unit in _AMOUNT.findall(text)))


def first_watermarks(plan: Relation) -> list[Relation]:
    """Those set on a stream's own rows, as opposed to an aggregate's."""
    return [
        node
        for node in tree.walk(plan)
        if tree.kind(node) == "with_watermark"
        and all((scan := scan_of(end)) and scan.streaming for end in driving_path.ends(node))
    ]


def watermark_below(node: Relation) -> Relation:
    found = next(
        (below for below in driving_path.walk(node) if tree.kind(below) == "with_watermark"), None
    )
    if found is None:
        raise CodeError("dropDuplicatesWithinWatermark needs a withWatermark before it.")
    return found


def micros(watermark: Relation) -> Expression:
    return build.call("unix_micros", build.cast(event_time(watermark), TimestampType()))


def repeats_nearby(
    watermark: Relation, group: Sequence[Expression], rank: Expression, time: Expression
) -> Expression:
    """Whether a row of the group with a lower rank lies within the watermark's delay of it."""
    least = build.over(build.call("min", rank), group, [build.ordered(time)])
    delay = delay_of(watermark) // timedelta(microseconds=1)
    frame = least.window.frame_spec
    frame.frame_type = frame.FRAME_TYPE_RANGE
    frame.lower.value.CopyFrom(build.long(-delay))
    frame.upper.value.CopyFrom(build.long(delay))
    return build.call("<", least, rank)


def check_watermarks(plan: Relation, resolver: Resolver) -> None:
    for node in tree.walk(plan):
        if tree.kind(node) != "with_watermark":
            continue
        delay_of(node)
        data_type = resolver(build.select(node.with_watermark.input, [event_time(node)]))[
            0
        ].dataType
        if not isinstance(data_type, TimestampType | TimestampNTZType):
            raise CodeError(
                f"The watermark's column `{node.with_watermark.event_time}` is of type "
                f"{data_type.simpleString()}.",
                hint="Cast it to a timestamp first.",
            )
