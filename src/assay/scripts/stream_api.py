"""`df.writeStream`, its queries, and `spark.streams`."""

# ruff: noqa: N802, N803 (the names are PySpark's)

from collections.abc import Callable
from dataclasses import replace
from typing import Any
from uuid import uuid4

from pyspark.sql import DataFrame

from assay.databricks.unsupported import Refusing
from assay.errors import UnsupportedError
from assay.logical.dataframes import plan_of
from assay.scripts.errors import AnalysisError
from assay.scripts.lakehouse import Lakehouse
from assay.scripts.streams import Stream, catch_up
from assay.sql.commands.records import Target, Write, target_named


class StreamingQuery(Refusing):
    """It reads what is there when it starts, and again whenever the script waits for it."""

    def __init__(self, house: Lakehouse, stream: Stream, name: str | None, *, once: bool) -> None:
        super().__init__("StreamingQuery")
        self._house, self._stream = house, stream
        self.name, self.id, self.runId = name, str(uuid4()), str(uuid4())
        self.recentProgress: list[dict[str, Any]] = []
        self.isActive = True
        self.processAllAvailable()
        self.isActive = not once

    @property
    def lastProgress(self) -> dict[str, Any]:
        return self.recentProgress[-1]

    @property
    def status(self) -> dict[str, Any]:
        message = "Waiting for data to arrive" if self.isActive else "Stopped"
        return {"message": message, "isDataAvailable": False, "isTriggerActive": False}

    def processAllAvailable(self) -> None:
        if self.isActive:
            read = catch_up(self._house, self._stream)
            if read or not self.recentProgress:
                batch = len(self.recentProgress)
                self.recentProgress.append(
                    {"id": self.id, "name": self.name, "batchId": batch, "numInputRows": read}
                )

    def awaitTermination(self, timeout: float | None = None) -> bool | None:
        self.stop()
        return None if timeout is None else True

    def stop(self) -> None:
        self.processAllAvailable()
        self.isActive = False

    def exception(self) -> None:
        """A failure is raised where the query starts."""


class Streams(Refusing):
    def __init__(self) -> None:
        super().__init__("spark.streams")
        self.started: list[StreamingQuery] = []

    @property
    def active(self) -> list[StreamingQuery]:
        return [query for query in self.started if query.isActive]

    def get(self, id: str) -> StreamingQuery | None:
        return next((query for query in self.active if query.id == id), None)

    def awaitAnyTermination(self, timeout: float | None = None) -> bool | None:
        for query in self.active:
            query.stop()
        return None if timeout is None else True

    def resetTerminated(self) -> None:
        self.started = self.active


class StreamWriter(Refusing):
    def __init__(self, house: Lakehouse, streams: Streams, rows: DataFrame) -> None:
        super().__init__("writeStream")
        self._house, self._streams = house, streams
        self._write = Write(target=Target(), rows=plan_of(rows), mode="append")
        self._mode, self._once = "append", False
        self._query: str | None = None
        self._each: Callable[[DataFrame, int], object] | None = None

    def format(self, source: str) -> "StreamWriter":
        self._write = replace(self._write, format=source.lower())
        return self

    def option(self, key: str, value: object) -> "StreamWriter":
        return self.options(**{key: value})

    def options(self, **options: object) -> "StreamWriter":
        given = {key.lower(): str(value) for key, value in options.items() if value is not None}
        self._write = replace(self._write, options={**self._write.options, **given})
        return self

    def partitionBy(self, *cols: str | list[str]) -> "StreamWriter":
        names = [name for col in cols for name in ([col] if isinstance(col, str) else col)]
        self._write = replace(self._write, partition_by=tuple(names))
        return self

    def clusterBy(self, *cols: str) -> "StreamWriter":
        return self

    def outputMode(self, outputMode: str) -> "StreamWriter":
        if outputMode.lower() not in ("append", "complete", "update"):
            raise AnalysisError(f"`{outputMode}` is not an output mode.")
        self._mode = outputMode.lower()
        return self

    def queryName(self, queryName: str) -> "StreamWriter":
        self._query = queryName
        return self

    def trigger(
        self, *, once: bool = False, availableNow: bool = False, **pace: str
    ) -> "StreamWriter":
        self._once = once or availableNow
        return self

    def foreachBatch(self, func: Callable[[DataFrame, int], object]) -> "StreamWriter":
        self._each = func
        return self

    def toTable(self, tableName: str, **settings: Any) -> StreamingQuery:
        self._set(settings)
        return self._start(target_named(tableName, self._write.options.get("path")))

    table = toTable

    def start(self, path: str | None = None, **settings: Any) -> StreamingQuery:
        self._set(settings)
        return self._start(Target(path=path or self._write.options.get("path")))

    def _set(self, settings: dict[str, Any]) -> None:
        for key, value in settings.items():
            if key in ("format", "outputMode", "partitionBy", "queryName"):
                getattr(self, key)(value)
            else:
                self.option(key, value)

    def _start(self, target: Target) -> StreamingQuery:
        if self._write.format != "delta" and not self._each:
            raise UnsupportedError(
                f"A stream cannot be written to `{self._write.format}`.",
                hint="Write it to a Delta table, or use foreachBatch.",
            )
        write = replace(self._write, target=Target() if self._each else target)
        stream = Stream(write, self._checkpoint(target), self._mode, self._each)
        self._streams.started.append(
            StreamingQuery(self._house, stream, self._query, once=self._once)
        )
        return self._streams.started[-1]

    def _checkpoint(self, target: Target) -> str:
        if given := self._write.options.get("checkpointlocation"):
            return given
        root = self._house.session.conf.get("spark.sql.streaming.checkpointLocation", None)
        if root is None and not self._each:
            raise AnalysisError(f"The stream into {target} needs the option `checkpointLocation`.")
        return f"{root or 'temporary'}/{(root and self._query) or uuid4()}"
