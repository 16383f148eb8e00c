from functools import reduce

import pyarrow as pa
import pyarrow.parquet as pq

from assay.logical.dataframes import plan_of


def test_a_coalesce_above_a_join_comes_to_an_end(engine, tmp_path):
    def keys(name, count):
        pq.write_table(pa.table({"k": range(count)}), file := tmp_path / f"{name}.parquet")
        return engine.spark.read.schema("k long").parquet(str(file))

    parts = reduce(lambda one, other: one.union(other), (keys(name, 5000) for name in "abcd"))
    joined = keys("few", 900).join(parts, "k")
    for rows, count in ((joined, 3600), (joined.union(joined).select("k"), 7200)):
        assert engine.collect(plan_of(rows.coalesce(2))).num_rows == count
