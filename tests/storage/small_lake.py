"""A pipeline whose lake and landing folder lie in a bucket."""

import subprocess
import sys

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from deltalake import DeltaTable

from assay.storage.file_system import storage_path
from sandbox import landing_table

ON_S3 = pytest.mark.parametrize("server", ["s3"], indirect=True)

RAW = landing_table("id int, name string, x double")
DERIVED = """
    @dlt.table
    @dlt.expect_or_drop("positive", "id > 0")
    def clean():
        return spark.readStream.table("raw")

    @dlt.table(name="gold.totals", partition_cols=["big"])
    def totals():
        return spark.read.table("clean").groupBy((F.col("id") > 9).alias("big")).count()
"""


class SmallLake:
    def __init__(self, box, bucket):
        self.box, self.bucket, self.url = box, bucket, f"{bucket}/our lake"
        self.settings()
        box.pipeline(RAW)

    def settings(self, more=""):
        own = f"storage: {self.url}\npaths: {{/landing: '{self.bucket}/in'}}\n"
        self.box.write("assay.yml", own + more)

    def land(self, name, text):
        storage_path(f"{self.bucket}/in/{name}").put(text.encode())

    def ids(self, table="raw"):
        return sorted(number for (number,) in self.box.sql(f"SELECT id FROM {table}"))

    def seen_by_others(self, table, column="id"):
        delta = DeltaTable(f"{self.url}/{table}".replace(" ", "%20"))
        return sorted(pa.table(delta.scan())[column].to_pylist())

    def files(self, folder):
        return sorted(storage_path(f"{self.url}/{folder}").files())


def started(box, *arguments):
    """A command in a process of its own."""
    program = [sys.executable, "-c", "from assay.cli.main import main; main()", "-C", box.root]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    return subprocess.Popen([*program, *arguments], text=True, **pipes)


def ended(process):
    said = process.communicate()[0]
    return process.returncode, said


def is_commit(method, path):
    return method == "PUT" and "/journal/0" in path


def contents(place):
    """Every object under a URL, with Parquet decompressed."""

    def text(name):
        data = storage_path(f"{place}/{name}").read()
        if name.endswith(".parquet"):
            return repr(pq.read_table(pa.BufferReader(data)).to_pylist())
        return data.decode("latin-1")

    return "\n".join(text(name) for name, (size, *_) in storage_path(place).files().items() if size)
