"""Reads the options of a Delta read."""

from collections.abc import Mapping
from dataclasses import replace

from pyspark.sql.types import StructType

from assay.connectors.contract import Request
from assay.connectors.delta.source import DeltaSource
from assay.connectors.delta.stream import StreamOptions
from assay.connectors.options import GivenOptions
from assay.engine.spark_compat.rowwise import moments
from assay.errors import CodeError, UnsupportedError, UsageError
from assay.lake.delta import schemas
from assay.lake.delta.external_table import ExternalTable, has_feed, has_log
from assay.project.paths import PathMap

_START = ("startingVersion", "startingTimestamp")
_END = ("endingVersion", "endingTimestamp")
_AS_OF = ("versionAsOf", "timestampAsOf")


class _Options(GivenOptions):
    def __init__(self, given: Mapping[str, str], time_zone: str) -> None:
        super().__init__(given)
        self._time_zone = time_zone

    def point(self, version: str, timestamp: str) -> tuple[int | None, int | None]:
        """A version, a time in milliseconds, or neither."""
        number, time = self.text(version), self.text(timestamp)
        if number is not None and time is not None:
            raise CodeError(f"Give `{version}` or `{timestamp}`, not both.")
        if number is None and time is None:
            return None, None
        if number is not None and number.strip().isdecimal():
            return int(number), None
        if time and (micros := moments.parse_timestamp(time, self._time_zone)) is not None:
            return None, micros // 1000
        raise CodeError(f"`{number or time}` is not a version or a time of a Delta table.")


def delta_source(request: Request, path_map: PathMap, time_zone: str) -> DeltaSource:
    paths, streaming = request.paths, request.streaming
    if len(paths) != 1:
        raise CodeError("A read of a Delta table takes one path.")
    spelt, folder = paths[0].rstrip("/"), path_map.locate(paths[0])
    options = _Options(dict(request.options), time_zone)
    feed = options.flag("readChangeFeed") or options.flag("readChangeData")
    if not has_log(folder):
        raise UsageError(f"{spelt} is not a Delta table.", hint=f"{folder} has no _delta_log.")
    for ends in (_END, _AS_OF) if streaming else ():
        if options.point(*ends) != (None, None):
            raise CodeError(f"A stream has no end, so it takes no `{ends[0]}` or `{ends[1]}`.")
    latest = ExternalTable(folder)
    table = latest.at(_last_version(latest, options, spelt, feed=feed))
    following = StreamOptions()
    if streaming:
        following = _following(latest, options)
    elif feed:
        following = StreamOptions(_first_of_range(latest, options))
    if feed and not has_feed(table.metadata):
        raise UsageError(f"{spelt} has no change feed: delta.enableChangeDataFeed is not true.")
    columns = _feed_columns(table, latest) if feed else table.schema
    following = replace(following, feed=feed)
    return DeltaSource(
        spelt, folder, table.version, columns, table.mapping, following, streaming, time_zone
    )


def _last_version(table: ExternalTable, options: _Options, spelt: str, *, feed: bool) -> int:
    names = _END if feed else _AS_OF
    version, moment = options.point(*names)
    if moment is not None and (version := table.times.last_until(moment)) is None:
        raise UsageError(f"{spelt} has no version as old as {options.text(names[1])}.")
    if version is None:
        return table.version
    return min(version, table.version) if feed else version


def _feed_columns(end: ExternalTable, latest: ExternalTable) -> StructType:
    """Without column mapping, Spark gives a range of changes the columns added since."""
    grown = end.columns.keys() <= latest.columns.keys() and end.mapping == latest.mapping == "none"
    return (
        latest.schema if grown and not schemas.misread(end.columns, latest.columns) else end.schema
    )


def _start(table: ExternalTable, options: _Options) -> int | None:
    version, moment = options.point(*_START)
    return version if moment is None else table.times.first_from(moment)


def _first_of_range(table: ExternalTable, options: _Options) -> int:
    if (start := _start(table, options)) is None:
        raise CodeError("A batch read of a change feed needs `startingVersion`.")
    first, end = options.point(*_START)[0], options.point(*_END)[0]
    if first is not None and end is not None and end < first:
        raise CodeError(f"`endingVersion` is {end}, which is before `startingVersion`, {first}.")
    return start


def _following(table: ExternalTable, options: _Options) -> StreamOptions:
    if options.text("excludeRegex") is not None:
        hint = "Filter the rows by their partition columns."
        raise UnsupportedError("The option `excludeRegex` is not supported.", hint=hint)
    from_now = (options.text("startingVersion") or "").lower() == "latest"
    repeats = options.flag("ignoreChanges") or options.flag("ignoreFileDeletion")
    return StreamOptions(
        start=table.version + 1 if from_now else _start(table, options),
        from_now=from_now,
        skip_changes=options.flag("skipChangeCommits"),
        skip_deletes=repeats or options.flag("ignoreDeletes"),
        repeat_changes=repeats,
        skip_lost=not options.flag("failOnDataLoss", default=True),
    )
