"""What differs on Apache Spark, so that it reads and writes the same files as Sail does."""

import re
import warnings
from collections.abc import Callable
from pathlib import Path
from urllib.parse import unquote

import pyarrow as pa
from pyspark.logger import PySparkLogger
from pyspark.sql.connect import proto
from pyspark.sql.connect.client.retries import DefaultPolicy
from pyspark.sql.connect.session import SparkSession

from assay.engine.cluster.address import Address
from assay.engine.cluster.shipper import Shipper, calls_in
from assay.engine.cluster.workers import Workers
from assay.engine.failures import while_connecting
from assay.errors import UsageError
from assay.logical import tree
from assay.logical.tree import Relation

SETTINGS = {
    # INT96, the default, has no statistics.
    "spark.sql.parquet.outputTimestampType": "TIMESTAMP_MICROS",
    # The rest of these are Spark 4's defaults, which a cluster may have changed.
    "spark.sql.parquet.datetimeRebaseModeInRead": "CORRECTED",
    "spark.sql.parquet.datetimeRebaseModeInWrite": "CORRECTED",
    "spark.sql.parquet.writeLegacyFormat": "false",
    "spark.sql.files.ignoreCorruptFiles": "false",
    "spark.sql.files.ignoreMissingFiles": "false",
    "spark.sql.caseSensitive": "false",
    "spark.sql.execution.arrow.useLargeVarTypes": "false",
    # With one writer at a time, Spark sorts all the rows to part the quarantine's from the rest.
    "spark.sql.maxConcurrentOutputFileWriters": "8",
}
_WRITING = {
    # Version 2 shows the files of a task that then fails and runs again.
    "mapreduce.fileoutputcommitter.algorithm.version": "1",
}
_WRITING_TO_A_FOLDER = {
    # No .crc files. One would make its file unreadable once Assay has repaired the footer.
    # A bucket's connector buffers on disk, and fails on this class.
    "fs.file.impl": "org.apache.hadoop.fs.RawLocalFileSystem",
    "fs.file.impl.disable.cache": "true",
}
_LOCAL = "file://"
_OLDEST = 4


class Cluster:
    def __init__(
        self, spark: SparkSession, address: Address, collect: Callable[[Relation], pa.Table]
    ) -> None:
        _quieten_pyspark()
        self.shipper = Shipper(spark)
        self.workers = Workers(collect)
        # PySpark would try for ten minutes. A running query is taken up again, never repeated.
        spark.client.set_retry_policies([DefaultPolicy(max_retries=3)])
        with while_connecting(address.server):
            version = spark.version
            if int(version.partition(".")[0]) < _OLDEST:
                raise UsageError(f"{address.server} runs Spark {version}. Assay needs {_OLDEST}.")
            pairs = [proto.KeyValue(key=key, value=value) for key, value in SETTINGS.items()]
            setting = proto.ConfigRequest.Set(pairs=pairs)
            spark.client.config(proto.ConfigRequest.Operation(set=setting))
        spark.client.set_retry_policies([DefaultPolicy(max_retries=6)])

    def prepare(self, relation: Relation) -> Relation:
        """The plan as Spark takes it, with the modules that it uses."""
        plan = tree.copy(relation)
        for node in tree.walk(plan):
            source = node.read.data_source
            if source.format == "parquet" and source.paths and "://" in source.paths[0]:
                source.paths[:] = [_as_pattern(url) for url in source.paths]
                source.options["recursiveFileLookup"] = "true"  # `key=value` folders add no column
        for call in calls_in(plan):
            self.shipper.provide_for(call)
        return plan

    def expect(self, registration: object) -> None:
        self.shipper.provide_for(registration)

    def prepare_write(self, write: proto.WriteOperation) -> None:
        write.path = unquote(write.path) if "://" in write.path else _LOCAL + write.path
        write.options.update(_WRITING)
        if write.path.startswith(_LOCAL):
            write.options.update(_WRITING_TO_A_FOLDER)
            self.workers.require_writable(Path(write.path.removeprefix(_LOCAL)).parent)


def _as_pattern(url: str) -> str:
    """Hadoop knows no percent escapes, and takes each path that it reads for a pattern."""
    return re.sub(r"[\\\[\]{}*?]", r"\\\g<0>", unquote(url))


def _quieten_pyspark() -> None:
    """It would print each error a second time, with the plan and any secret in it."""
    for name in ("DataFrameQueryContextLogger", "SQLQueryContextLogger"):
        PySparkLogger.getLogger(name).disabled = True
    warnings.filterwarnings("ignore", r"\[RETRIES_EXCEEDED\]")
