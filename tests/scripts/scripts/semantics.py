"""Tries the ways to write a Delta table, and notes what comes of each.

Its arguments are the file for the notes, and a folder for tables.
"""

import json
import sys
from pathlib import Path

from delta.tables import DeltaTable
from pyspark.errors import AnalysisException
from pyspark.sql import functions as F

notes, folder, sql = {}, sys.argv[2], spark.sql


def rows(*values, schema="id int, v string"):
    return spark.createDataFrame(list(values), schema)


def seen(frame):
    return " ".join([frame.schema.simpleString(), *sorted(repr(tuple(r)) for r in frame.collect())])


def attempt(name, action, table=None):
    try:
        result = sql(action) if isinstance(action, str) else action()
        notes[name] = seen(result if table is None else spark.table(table))
    except Exception as error:
        print(name, error, file=sys.stderr)
        notes[name] = "AnalysisException" if isinstance(error, AnalysisException) else "fails"


def history(table):
    return table.history().select("version", "operation")


def save(frame, mode, **options):
    return lambda: frame.write.format("delta").mode(mode).options(**options).saveAsTable("m")


wider = rows((3, "c", 1.5), schema="id int, v string, x double")
longer = rows((4, "d"), schema="id long, v string")
attempt("missing table", lambda: spark.table("nowhere"))
attempt("missing path", lambda: spark.read.format("delta").load(f"{folder}/nowhere"))
attempt("missing forPath", lambda: DeltaTable.forPath(spark, f"{folder}/nowhere"))
attempt("create", save(rows((1, "a")), "error"), "m")
made_before = spark.table("m")
attempt("error", save(rows((9, "z")), "error"), "m")
attempt("ignore", save(rows((9, "z")), "ignore"), "m")
attempt("append by name", save(rows(("b", 2), schema="V string, ID int"), "append"), "m")
attempt("a frame made before", lambda: made_before)
attempt("append nothing", save(rows(), "append"), "m")
attempt("append more columns", save(wider, "append"), "m")
attempt("overwrite with more columns", save(wider, "overwrite"), "m")
attempt("append another type", save(longer, "append", mergeSchema=True), "m")
attempt("append too large", save(longer.withColumn("id", F.lit(2**40)), "append"), "m")
attempt("append text", save(longer.withColumn("id", F.col("v")), "append"), "m")
attempt("overwrite with another type", save(longer, "overwrite"), "m")
attempt("mergeSchema", save(wider, "append", mergeSchema=True), "m")
attempt("overwrite with fewer columns", save(rows((5, "e"), (6, "f")), "overwrite"), "m")
retyped = spark.table("m").select(F.col("id").cast("long"), F.upper("v").alias("w"))
attempt("overwriteSchema from itself", save(retyped, "overwrite", overwriteSchema=True), "m")
attempt("append a narrower type", save(rows((7, "g"), schema="id int, w string"), "append"), "m")
attempt("time travel", "SELECT * FROM m VERSION AS OF 1")
attempt("restore", lambda: DeltaTable.forName(spark, "m").restoreToVersion(2), "m")
attempt("restore to the same", "RESTORE TABLE m TO VERSION AS OF 2", "m")
attempt("history by name", lambda: history(DeltaTable.forName(spark, "m")))
sql("DROP TABLE m")
attempt("made anew", save(longer, "overwrite"), "m")
attempt("history of the new", lambda: history(DeltaTable.forName(spark, "m")))

path = f"{folder}/parts"
at_path = f"delta.`{path}`"


def put(frame, mode="overwrite", **options):
    return lambda: frame.write.format("delta").mode(mode).options(**options).save(path)


rows((1, "a"), (2, "b"), (3, None)).write.format("delta").partitionBy("v").save(path)
attempt(
    "other partitions", lambda: wider.drop("x").write.save(path, "delta", "append", "id"), at_path
)
attempt("another type by path", put(longer, "append"), at_path)
attempt("replaceWhere", put(rows((4, "a")), replaceWhere="v = 'a'"), at_path)
attempt("replaceWhere, others", put(rows((5, "b")), replaceWhere="v = 'a'"), at_path)
attempt("dynamic", put(rows((6, None), (7, "c")), partitionOverwriteMode="dynamic"), at_path)
for number in (1, 2):
    attempt(f"txn {number}", put(rows((8, "c")), "append", txnAppId="a", txnVersion=1), at_path)
attempt("a name for a path", f"CREATE TABLE named USING DELTA LOCATION '{path}'", "named")
attempt("delete by that name", "DELETE FROM named WHERE v <> 'c'", at_path)
attempt("drop that name", "DROP TABLE named", at_path)
attempt("history by path", lambda: history(DeltaTable.forPath(spark, path)))

sql("CREATE TABLE t (id INT NOT NULL, v STRING, n DECIMAL(5,1)) USING DELTA")
attempt(
    "insert", "INSERT INTO t VALUES (1, 'a', 1), (2, 'b', 2.26), (2, 'b', 2.26), (3, 'c', 3)", "t"
)
attempt("insert some columns", "INSERT INTO t (v, id) SELECT NULL, 4L", "t")
attempt("insert NULL", "INSERT INTO t VALUES (NULL, 'a', 1)", "t")
attempt("insert too large", "INSERT INTO t VALUES (5000000000, 'a', 1)", "t")
attempt("update", "UPDATE t x SET x.v = concat(v, id), id = id + 10 WHERE v > 'b'", "t")
attempt("update nothing", "UPDATE t SET v = 'z' WHERE id < 0")
attempt("check broken already", "ALTER TABLE t ADD CONSTRAINT small CHECK (id < 5)", "t")
sql("ALTER TABLE t ADD CONSTRAINT small CHECK (id < 99)")
attempt("check", "UPDATE t SET id = 100", "t")
rows((1, "x"), (1, "y")).createOrReplaceTempView("twice")
on = "MERGE INTO t USING twice s ON t.id = s.id"
attempt("two matches", f"{on} WHEN MATCHED THEN UPDATE SET v = s.v", "t")
attempt("ambiguous", f"{on} WHEN MATCHED THEN UPDATE SET v = v", "t")
attempt("two matches, deleted", f"{on} WHEN MATCHED THEN DELETE", "t")
attempt(
    "every clause",
    """MERGE INTO t AS old
    USING (SELECT * FROM VALUES (2, 'B'), (4, 'gone'), (7, 'g'), (7, 'h'), (8, 'no') s(id, v)) new
    ON old.id = new.id
    WHEN MATCHED AND CASE WHEN new.v = 'gone' THEN true END THEN DELETE
    WHEN MATCHED THEN UPDATE SET v = new.v, n = n * 2
    WHEN NOT MATCHED AND v <> 'no' THEN INSERT (id, v) VALUES (id, v)
    WHEN NOT MATCHED BY SOURCE AND n > 9 THEN DELETE
    WHEN NOT MATCHED BY SOURCE THEN UPDATE SET v = 'stale'""",
)
attempt("after every clause", "SELECT * FROM t")
target, source = (
    DeltaTable.forName(spark, "t"),
    rows((13, "m", 1.5), (9, "i", 2.5), schema=wider.schema),
)
evolving = target.alias("t").merge(source, F.col("t.id") == source.id).withSchemaEvolution()
attempt("evolution", evolving.whenMatchedUpdateAll().whenNotMatchedInsertAll().execute, "t")
target = DeltaTable.forName(spark, "t")
itself = target.toDF().where("id = 2").distinct().withColumn("id", F.lit(20))
from_itself = target.alias("a").merge(itself.alias("b"), "a.id = b.id").whenNotMatchedInsertAll()
attempt("from itself", from_itself.whenNotMatchedBySourceDelete("a.id = 7").execute, "t")
unequal = "MERGE INTO t USING twice s ON t.id > s.id + 10 AND s.v = 'x' WHEN MATCHED THEN DELETE"
attempt("no equality", f"{unequal} WHEN NOT MATCHED BY SOURCE AND 1 = 0 THEN DELETE", "t")
attempt("delete", lambda: target.delete(F.col("x") > 2), "t")
attempt("history of changes", lambda: history(target))

first = sql("SELECT * FROM twice")
rows((2, "later")).createOrReplaceTempView("twice")
attempt("a query made before its view changed", lambda: first)

stream = spark.readStream.table("m")
counted = stream.groupBy("v").count().writeStream.option("checkpointLocation", f"{folder}/c")
for number in (1, 2):
    query = counted.outputMode("complete").trigger(availableNow=True)
    attempt(f"complete {number}", lambda q=query: q.toTable("c").awaitTermination(), "c")
    sql("INSERT INTO m VALUES (1, 'd'), (2, 'e')")
sql("CREATE TABLE narrow (id INT, v STRING) USING DELTA")
into = stream.writeStream.option("checkpointLocation", f"{folder}/n").trigger(availableNow=True)
attempt("a stream casts", lambda: into.toTable("narrow").awaitTermination(), "narrow")
attempt("history of a stream", lambda: history(DeltaTable.forName(spark, "c")))

awkward = sql("""SELECT 1.50 n, ' a,"b" ' t, '' e, string(NULL) u, 'c\\\\d' s, 1e10 f,
    to_timestamp(concat('2024-03-01 09:15:0', id)) at FROM range(1)""")
for form in ("csv", "json"):
    awkward.write.format(form).option("header", True).save(f"{folder}/{form}")
    notes[form] = "".join(file.read_text() for file in Path(folder, form).glob("part-*"))

Path(sys.argv[1]).write_text(json.dumps(notes, indent=0) + "\n")
