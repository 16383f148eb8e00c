"""Spark's legacy calendar, which is Julian before 15 October 1582, and the way from it to ours.

A rebase keeps what the calendar and the writer's clock showed.
"""

from collections.abc import Mapping
from datetime import datetime, timedelta, timezone, tzinfo
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from assay.engine.spark_compat.rowwise import moments

VERSION = b"org.apache.spark.version"
"""The key in a footer without which Spark does not know the file's calendar."""

FIRST_AGREED_DAY = -141_427
"""1582-10-15. The calendars agree from here on."""
FIRST_AGREED_SECOND = -2_208_988_800
"""1900-01-01, where the legacy calendar's history of time zones begins."""

_DAY = 86_400
_JULIAN_MARCH_OF_YEAR_0 = -719_470
_BEFORE_ANY_ZONE = -5_364_662_400  # 1800, when every place kept its mean solar time

Counts = NDArray[np.int64]


class CalendarError(ValueError):
    """An old date or time cannot be placed. The message gives the cause and the remedy."""


class Modes(NamedTuple):
    """CORRECTED, LEGACY or EXCEPTION, as Spark's options of these names have it."""

    datetime: str = "CORRECTED"
    int96: str = "CORRECTED"

    def of_file(self, keys: Mapping[bytes, bytes]) -> "Modes":
        """What a footer says wins."""
        if (version := keys.get(VERSION)) is None:
            return self
        legacy = (
            version < b"3.0.0" or b"org.apache.spark.legacyDateTime" in keys,
            version < b"3.1.0" or b"org.apache.spark.legacyINT96" in keys,
        )
        return Modes(*("LEGACY" if each else "CORRECTED" for each in legacy))


def writer_zone(keys: Mapping[bytes, bytes]) -> str:
    """Where a footer names none, Spark takes its machine's zone, which is UTC on Databricks."""
    return keys.get(b"org.apache.spark.timeZone", b"UTC").decode(errors="replace")


def rebase_days(days: Counts) -> Counts:
    # A year that starts in March ends with its leap day, if it has one.
    year = (4 * (days - _JULIAN_MARCH_OF_YEAR_0) + 3) // 1461
    return np.where(days < FIRST_AGREED_DAY, days - (year // 100 - year // 400 - 2), days)


def rebase_seconds(seconds: Counts, zone_name: str) -> Counts:
    """For times before 1900. The legacy calendar gives them the zone's standard offset of today."""
    zone = _java_zone(zone_name)
    standard = min(_offset(zone, datetime(2100, month, 1)) for month in (1, 7))
    days, time = np.divmod(seconds + standard, _DAY)
    local = rebase_days(days) * _DAY + time
    clocks, places = np.unique(np.maximum(local, _BEFORE_ANY_ZONE), return_inverse=True)
    epoch = datetime(1970, 1, 1)
    offsets = [_offset(zone, epoch + timedelta(seconds=clock)) for clock in clocks.tolist()]
    rebased: Counts = local - np.array(offsets, np.int64)[places]
    return rebased


def _offset(zone: tzinfo, clock: datetime) -> int:
    """A time that occurs twice is the later one, and one that is skipped moves forward."""
    offsets = (zone.utcoffset(clock.replace(fold=fold)) or timedelta() for fold in (0, 1))
    return min(offsets) // timedelta(seconds=1)


def _java_zone(name: str) -> tzinfo:
    if name.startswith(("+", "-", "UT")):  # the legacy classes take these for GMT
        return timezone.utc
    if (zone := moments.zone_named(name)) is None:
        raise CalendarError(
            f"It has times before 1900 in the zone {name[:60]!r}, which this machine does not "
            "know. Update the package `tzdata`."
        )
    return zone
