"""A call that has not been compared with Spark never reaches Sail."""

import pytest

from assay.errors import UnsupportedError
from assay.logical.tree import Relation
from assay.sql.lower import lower


@pytest.mark.parametrize(
    ("call", "said"),
    [
        ("st_geomfromwkb(X'00')", "`st_geomfromwkb` is not supported on the embedded engine"),
        ("hll_sketch_agg(id) OVER (ORDER BY id ROWS 1 PRECEDING)", "`hll_sketch_agg` over a frame"),
        ("uper('a')", "Did you mean `upper`?"),
        ("upper('a', 'b')", r"`upper` cannot take \(STRING, STRING\)"),
        ("sqrt(DATE'2024-01-01')", r"`sqrt` cannot take \(DATE\)"),
        ("ntile(id) OVER (ORDER BY id)", r"compared with Spark for \(buckets: const int"),
    ],
)
def test_an_unlisted_call_is_refused_by_name(engine, call, said):
    query = Relation()
    query.sql.query = f"SELECT {call} FROM range(2)"
    with pytest.raises(UnsupportedError, match=said):
        engine.collect(lower(query, engine.schema))
