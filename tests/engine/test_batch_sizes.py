"""Wide rows travel in short batches, so that memory follows `memory`."""

import pyarrow as pa
import pyarrow.parquet as pq
from pyspark.sql.types import StructType

from assay.logical import build
from assay.logical.row_sizes import InputSize, with_size

ROWS = 5_000


def test_a_batch_is_as_long_as_its_rows_allow_and_the_next_query_is_unaffected(engine, tmp_path):
    pq.write_table(pa.table({"id": range(ROWS)}), file := tmp_path / "rows.parquet")

    def lengths(row_bytes):
        rows = build.parquet([file.as_uri()], StructType().add("id", "long"))
        answer = engine.stream(with_size(rows, InputSize(ROWS * row_bytes, row_bytes)))
        return [len(batch) for batch in answer.batches]

    wide = lengths(10 << 20)
    assert sum(wide) == ROWS
    assert max(wide) < 100
    assert lengths(8) == [ROWS]
