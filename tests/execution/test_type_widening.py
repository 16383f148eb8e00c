"""Types that widen are followed by the tables, and their stored rows keep their values."""

from datetime import date, datetime
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
from deltalake import DeltaTable


def test_every_kind_of_widening_keeps_the_stored_rows(box):
    box.pipeline("""
        @dlt.table(partition_cols=["day"])
        def raw():
            return (spark.readStream.format("cloudFiles").option("cloudFiles.format", "parquet")
                    .option("cloudFiles.schemaEvolutionMode", "addNewColumnsWithTypeWidening")
                    .load("/landing"))

        @dlt.table
        def copy(): return dlt.read_stream("raw")

        @dlt.table
        def total(): return dlt.read("raw").groupBy("n").agg(F.sum("price").alias("total"))
    """)
    narrow = pa.map_(pa.string(), pa.struct({"a": pa.int8()}))
    wide = pa.map_(pa.string(), pa.struct({"b": pa.string(), "a": pa.int64()}))
    files = (
        {
            "price": [2**60],
            "n": pa.array([7], pa.int32()),
            "day": [date(2026, 3, 14)],
            "m": pa.array([[("k", {"a": 1})]], narrow),
            "l": [[{"x": Decimal("1.5")}]],
        },
        {
            "price": [10.5],
            "n": [7.0],
            "day": [datetime(2026, 3, 15, 23, 30)],
            "m": pa.array([[("k", {"b": "b", "a": 300})]], wide),
            "l": [[{"x": Decimal("0.004")}]],
        },
    )
    for name, columns in enumerate(files):
        pq.write_table(pa.table(columns), box.root / f"landing/{name}.parquet")
        box.run()
    assert box.sql("SELECT * FROM total") == [(7.0, f"{2**60 + 10}.5")]
    for table in ("raw", "copy"):
        query = f"SELECT price, string(day), m.k.a, m.k.b, l[0].x, _rescued_data FROM {table}"
        assert box.sql(query) == [
            ("10.5", "2026-03-15 23:30:00", 300, "b", "0.004", None),
            (f"{2**60}.0", "2026-03-14 00:00:00", 1, None, "1.500", None),
        ]
    stored = DeltaTable(box.table("raw")["location"])
    assert "timestampNtz" in stored.protocol().reader_features
    days = stored.to_pyarrow_dataset().to_table()["day"].to_pylist()
    assert sorted(days) == [datetime(2026, 3, 14), datetime(2026, 3, 15, 23, 30)]
