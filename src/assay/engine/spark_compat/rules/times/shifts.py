"""Moves a timestamp by months, days and microseconds. Months and days go by the zone's clock."""

from assay.engine.spark_compat.rowwise.moments import DAY
from assay.engine.spark_compat.rules.times import zones
from assay.engine.spark_compat.rules.times.counts import exactly, floor_divided, plain
from assay.engine.spark_compat.rules.times.gregorian import months_later
from assay.engine.spark_compat.value import Value, shared


def by_months(instant: Value, months: Value, zone: str, lenient: bool = False) -> Value:
    def distance(instant: Value, offset: Value) -> Value:
        today = floor_divided(instant, DAY, offset)
        days = shared(today, lambda it: plain("-", months_later(it, months), it))
        return exactly("*", days, DAY, lenient=lenient)

    if months.constant == 0:
        return instant
    return zones.moved_on_clock(instant, zone, distance, lenient=lenient)


def by_days(instant: Value, days: Value, zone: str, lenient: bool = False) -> Value:
    distance = exactly("*", days, DAY, lenient=lenient)
    if zones.is_fixed(zone) or days.constant == 0:
        return exactly("+", instant, distance, lenient=lenient)
    return zones.moved_on_clock(instant, zone, lambda *_: distance, lenient=lenient)


def by_duration(instant: Value, micros: Value, zone: str, lenient: bool = False) -> Value:
    """Each 24 hours count as a day."""

    def move(micros: Value) -> Value:
        moved = by_days(instant, plain("div", micros, DAY), zone, lenient)
        return exactly("+", moved, plain("%", micros, DAY), lenient=lenient)

    if zones.is_fixed(zone):
        return exactly("+", instant, micros, lenient=lenient)
    return shared(micros, move)
