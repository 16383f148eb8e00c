"""Has Spark and Delta Lake write a random history of a table, and records what Spark reads of it.

A history's folder holds `table/`, `reads.json` and Spark's rows, so it is compared without a JVM.
"""

import json
import shutil
from datetime import datetime, timezone
from random import Random
from uuid import uuid4

import pyarrow as pa
from pyspark.errors import PySparkException

PARTITIONS = [
    "element_at(array('a b%20/c=', '', NULL), int(id % 3) + 1)",
    "element_at(array(TIMESTAMP'1999-12-31 23:59:59.123456', TIMESTAMP'0001-01-01', NULL), "
    "int(id % 3) + 1)",
    "element_at(array(double('NaN'), 1e22, double('-inf')), int(id % 3) + 1)",
    "CAST(id % 2 / 1e8 AS DECIMAL(20, 10))",
    "date_add(DATE'1500-03-01', int(id % 2))",
    "timestampadd(MILLISECOND, id % 2, TIMESTAMP_NTZ'2024-03-31 02:30:00')",
    "CAST(concat('é', id % 2) AS BINARY)",
    "id % 2 = 0",
]
_MERGE = "MERGE INTO {t} t USING ({few}) s ON t.id = s.id "
STEPS = {
    "insert": ["INSERT INTO {t} BY NAME {new}"],
    "delete": ["DELETE FROM {t} WHERE id % 5 = {k}"],
    "delete twice": ["DELETE FROM {t} WHERE id % 7 = {k}", "DELETE FROM {t} WHERE id % 4 = 1"],
    "empty": ["DELETE FROM {t}", "INSERT INTO {t} BY NAME {new}"],
    "update": ["UPDATE {t} SET n = n + 1 WHERE id % 5 = {k}"],
    "merge": [_MERGE + "WHEN MATCHED AND s.id % 2 = 0 THEN DELETE "
              "WHEN MATCHED THEN UPDATE SET n = 0 WHEN NOT MATCHED THEN INSERT (id) VALUES (s.id)"],
    "merge nothing": [_MERGE + "WHEN MATCHED AND t.n < s.id - 9999 THEN DELETE "
                      "WHEN NOT MATCHED AND s.id < 0 THEN INSERT (id) VALUES (s.id)"],
    "compact": ["OPTIMIZE {t}"],
    "overwrite": ["INSERT OVERWRITE {t} BY NAME {new}"],
    "restore": ["DELETE FROM {t} WHERE id % 3 = 0", "RESTORE {t} TO VERSION AS OF {earlier}"],
    "add": ["ALTER TABLE {t} ADD COLUMNS (more INT, s.more INT)"],
    "widen": ["ALTER TABLE {t} SET TBLPROPERTIES (delta.enableTypeWidening = true)",
              "ALTER TABLE {t} ALTER COLUMN n TYPE DECIMAL(12, 1)"],
    "rename": ["ALTER TABLE {t} RENAME COLUMN p TO `old p`", "ALTER TABLE {t} ADD COLUMN p STRING"],
    "drop and add": ["ALTER TABLE {t} DROP COLUMN x", "ALTER TABLE {t} ADD COLUMN x STRING"],
    "timestamps": ["ALTER TABLE {t} SET TBLPROPERTIES (delta.enableInCommitTimestamps = true)"],
    "pause feed": ["ALTER TABLE {t} SET TBLPROPERTIES (delta.enableChangeDataFeed = false)",
                   "UPDATE {t} SET n = 7 WHERE id % 2 = 0",
                   "ALTER TABLE {t} SET TBLPROPERTIES (delta.enableChangeDataFeed = true)"],
}  # fmt: skip
FEED = {"readChangeFeed": "true"}


def chosen(seed, count):
    """Neighbouring seeds deal from one pack, so that a few of them play every step."""
    pack = sorted(STEPS)
    Random(seed // 4).shuffle(pack)
    return (pack * 2)[seed % 4 * 4 :][:count]


def properties(seed):
    return {
        "enableChangeDataFeed": "true",
        "enableDeletionVectors": str(seed % 3 != 2).lower(),
        "columnMapping.mode": ("name", "none", "id")[(seed + seed // 3) % 3],
        "enableInCommitTimestamps": str(seed % 4 == 0).lower(),
        "enableRowTracking": str(seed % 5 == 1).lower(),
        "checkpointPolicy": ("classic", "v2")[seed % 2],
        "checkpointInterval": "4",
    }


class History:
    def __init__(self, spark, folder, seed):
        self.spark, self.folder, self.seed = spark, folder, seed
        self.table, self.random = folder / "table", Random(seed)
        self.reads, self.partition, self.members, self.rows = [], "p", "", 0

    @property
    def version(self):
        return max(int(path.stem) for path in self.table.glob("_delta_log/" + "?" * 20 + ".json"))

    def write(self, steps):
        settings = ", ".join(f"delta.{k} = '{v}'" for k, v in properties(self.seed).items())
        create = "CREATE TABLE {t} USING delta PARTITIONED BY (p) "
        self._run(create + f"TBLPROPERTIES ({settings}) AS {{new}} WHERE false")
        for step in ("insert", *steps):
            if step in ("rename", "drop and add") and "mode = 'none'" in settings:
                self._run("ALTER TABLE {t} SET TBLPROPERTIES (delta.columnMapping.mode = 'name')")
            for statement in STEPS[step]:
                self._run(statement)
            self.partition = "`old p`" if step == "rename" else self.partition
            self.members += ", 'more', 1" * (step == "add")
        return self

    def read_ranges(self):
        """Of the whole history, and again once the log has lost what precedes a checkpoint."""
        middle = (self.table / f"_delta_log/{self.version // 2:020}.json").stat().st_mtime
        moment = datetime.fromtimestamp(middle, timezone.utc).isoformat(timespec="milliseconds")
        self._read({"timestampAsOf": moment})
        self._read({**FEED, "startingTimestamp": moment})
        self._read({**FEED, "startingVersion": "0"})
        self._read({**FEED, "startingVersion": "1", "endingVersion": "3"})
        self._read(FEED, streaming=True)
        for option in ("skipChangeCommits", "ignoreChanges"):
            self._read({option: "true", "startingVersion": "1"}, streaming=True)
        as_of(self.table, self.folder / "cleaned", self.version, since=4)
        self._read({**FEED, "startingTimestamp": "2001-01-01"}, table="cleaned")
        self._read({**FEED, "startingVersion": "1"}, table="cleaned")
        return self

    def save(self):
        (self.folder / "reads.json").write_text(json.dumps(self.reads, indent=1))

    def _run(self, statement):
        before = self.version if self.table.exists() else -1
        new = f"""SELECT id, {PARTITIONS[self.seed % len(PARTITIONS)]} AS {self.partition},
            int(id) AS n, string(id) AS x,
            named_struct('a', array(id), 'm', map('k', id){self.members}) AS s
            FROM range({self.rows}, {self.rows + 12}, 1, 1)"""
        few = f"SELECT id FROM range({self.rows - 4}, {self.rows + 1}, 1, 1)"
        fill = {"k": self.random.randrange(5), "earlier": max(before - 2, 1)}
        self.spark.sql(statement.format(t=f"delta.`{self.table}`", new=new, few=few, **fill))
        self.rows += 13 * ("{new}" in statement)
        if "RESTORE" in statement:  # it may have brought old columns back
            schema = self.spark.read.format("delta").load(str(self.table)).schema
            self.partition = "`old p`" if "old p" in schema.names else "p"
            self.members = ", 'more', 1" * ("more" in schema.names)
        if self.version > before:
            self._read({}, after=statement)
            self._read({**FEED, "startingVersion": str(before + 1)}, after=statement)

    def _read(self, options, *, streaming=False, table="table", after=""):
        read = {"table": table, "version": self.version, "options": options, "after": after}
        try:
            rows = self._rows(str(self.folder / table), options, streaming)
        except PySparkException as error:
            read["error"] = str(error)[:300]
        else:
            read["rows"] = f"{len(self.reads)}.arrow"
            with pa.ipc.new_file(self.folder / read["rows"], rows.schema) as file:
                file.write_table(rows)
        self.reads.append({**read, "streaming": streaming})

    def _rows(self, path, options, streaming):
        if not streaming:
            return self.spark.read.format("delta").options(**options).load(path).toArrow()
        name = f"rows_{uuid4().hex}"
        stream = self.spark.readStream.format("delta").options(**options).load(path).writeStream
        stream.format("memory").queryName(name).trigger(
            availableNow=True
        ).start().awaitTermination()
        return self.spark.table(name).toArrow()


def as_of(table, copy, version, since=0):
    """Copies the table as it was at a version, with its log cleaned up to `since`."""

    def unwanted(folder, names):
        logged = names if folder.endswith("_delta_log") else ()
        numbered = [name for name in logged if name[:20].isdigit()]
        return ["_last_checkpoint", *(n for n in numbered if not since <= int(n[:20]) <= version)]

    shutil.rmtree(copy, ignore_errors=True)
    shutil.copytree(str(table), copy, ignore=unwanted)
