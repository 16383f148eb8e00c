"""Polars, and Spark with Delta Lake, read our tables; and we read the ones that Spark writes."""

import os
from contextlib import closing

import polars as pl
import pytest
from packaging.version import Version

from assay.engine.engine import Engine
from assay.lake.delta import log_writer
from connectors.delta.comparison import differences
from connectors.delta.spark_histories import History, chosen
from delta_jars import delta_jars
from lake import shop
from lake.generated_tables import Table
from lake.test_delta_readers import NAMES, VALUES
from lake.test_delta_readers import box as kinds  # noqa: F401
from real_spark import SMALL_QUERIES, running_spark, spark_python

KINDS = [("flat", 1), ("flat", None), ("parted", 0), ("parted", None), ("odd", 0), ("odd", None)]
"""Every type, partitioned by every type, and awkward names: early, evolved and compacted."""
SEED = int(os.environ.get("ASSAY_SEED", "0"))
TABLES = int(os.environ.get("ASSAY_DELTA_TABLES", "3"))
HISTORIES = int(os.environ.get("ASSAY_DELTA_HISTORIES", "1"))


@pytest.fixture(scope="module")
def restored(tmp_path_factory):
    """Its `totals` has six versions, of which the last three are restored, and a checkpoint."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(log_writer, "CHECKPOINT_EVERY", 4)
        box = shop.build(tmp_path_factory.mktemp("restored"))
        for update in (1, 2, 3):
            box.assay("restore", "--update", update)
    return box


@pytest.fixture
def tables(kinds, restored):  # noqa: F811
    """Folder, version and rows. The rows are those of `deltalake`, which has tests of its own."""
    every = [(kinds, *kind) for kind in KINDS]
    every += [(restored, "totals", version) for version in (1, 3, None)]
    return [
        (box.root / ".assay/default" / name, version, shop.rows(box, name, version))
        for box, name, version in every
    ]


@pytest.fixture(scope="module")
def spark():
    spark_python()
    conf = {
        **SMALL_QUERIES,
        "spark.jars": ",".join(map(str, delta_jars())),
        "spark.sql.extensions": "io.delta.sql.DeltaSparkSessionExtension",
        "spark.sql.catalog.spark_catalog": "org.apache.spark.sql.delta.catalog.DeltaCatalog",
        "spark.databricks.delta.snapshotPartitions": "1",
    }
    with running_spark(conf) as url, closing(Engine(url=url)) as engine:
        yield engine.spark


def texts(rows):
    """So that NaN equals itself, whatever class a reader has for UTC."""
    return sorted(str([str(value) for value in row]) for row in rows)


def in_arrow(table):
    return texts(row.values() for row in table.to_pylist())


@pytest.mark.skipif(
    Version(pl.__version__) < Version("2.2"), reason="older Polars parses the partitions' folders"
)
def test_polars_reads_and_filters_every_kind_of_table(tables):
    for folder, version, rows in tables:
        found = pl.read_delta(str(folder), version=version)
        assert in_arrow(found.to_arrow()) == texts(rows), (folder.name, version)
    for folder, version, _ in (tables[0], tables[3]):
        table = pl.scan_delta(str(folder), version=version)
        for kind, values in VALUES.items():
            for number, value in enumerate(values.values()):
                found = table.filter(pl.col(NAMES[kind]) == value).collect()
                assert found["id"].to_list() == [number], (folder.name, kind)


def read(spark, folder, version):
    reader = spark.read.format("delta")
    return (reader if version is None else reader.option("versionAsOf", version)).load(str(folder))


@pytest.mark.spark
def test_spark_reads_and_filters_every_kind_of_table(spark, tables):
    for folder, version, rows in tables:
        assert in_arrow(read(spark, folder, version).toArrow()) == texts(rows), (folder, version)
    # One filter for each row, which a wrong bound or partition value in any column would empty.
    for folder, version, _ in (tables[0], tables[3]):
        for number in (0, 1):
            same = " AND ".join(
                f"{NAMES[kind]} = CAST({list(values)[number]} AS {kind})"
                for kind, values in VALUES.items()
                if number < len(values)
            )
            assert [row.id for row in read(spark, folder, version).where(same).collect()] == [
                number
            ]
    assert [row.n for row in read(spark, *tables[5][:2]).where("nan > 1000").collect()] == [1]


@pytest.mark.spark
def test_spark_reads_generated_tables(box, spark):
    made = [Table(seed) for seed in range(SEED, SEED + TABLES)]
    box.write("pipeline.sql", "".join(table.statement() for table in made))
    box.run()
    folder = box.root / ".assay/default"
    assert [(t.name, it) for t in made for it in t.misread(spark, folder / t.name)] == []


@pytest.mark.spark
@pytest.mark.parametrize("seed", range(SEED, SEED + HISTORIES))
def test_generated_histories_are_read_as_spark_reads_them(tmp_path, spark, seed):
    folder = tmp_path / "history"
    History(spark, folder, seed).write(chosen(seed, 4)).read_ranges().save()
    assert list(differences(folder, tmp_path / "copy")) == []


@pytest.mark.spark
@pytest.mark.parametrize("mapping", ["name", "id"])
def test_sparks_deletion_vectors_and_mapped_columns_are_read(box, spark, mapping):
    folder = box.root / "landing" / "theirs"
    table = f"delta.`{folder}`"
    rows = """SELECT id, id % 2 AS `the part`, named_struct('a b', id) AS s, 'x' AS old,
              TIMESTAMP '1999-12-31 23:59:59.123456' AS ts FROM range({}, {}, 1, 1)"""
    box.pipeline("""
        @dlt.table
        def batch(): return spark.read.format("delta").load("/landing/theirs")

        @dlt.table
        def stream(): return spark.readStream.format("delta").load("/landing/theirs")
    """)

    def check(*run):
        box.run(*run)
        theirs = in_arrow(spark.sql(f"SELECT * FROM {table}").toArrow())
        assert theirs
        assert texts(shop.rows(box, "batch")) == texts(shop.rows(box, "stream")) == theirs

    spark.sql(f"""
        CREATE TABLE {table} USING delta PARTITIONED BY (`the part`) TBLPROPERTIES (
            delta.enableDeletionVectors = true, delta.columnMapping.mode = '{mapping}')
        AS {rows.format(0, 10)}""")
    spark.sql(f"DELETE FROM {table} WHERE id = 3")
    spark.sql(f"ALTER TABLE {table} RENAME COLUMN old TO `new name`")
    assert list(folder.rglob("deletion_vector_*.bin"))
    check()
    spark.sql(f"UPDATE {table} SET `new name` = 'y' WHERE id IN (4, 5)")
    spark.sql(f"INSERT INTO {table} {rows.format(10, 12)}")
    check()
