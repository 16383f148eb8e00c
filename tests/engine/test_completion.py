"""A panic in Sail is an error, and never a short answer."""

import pytest

from assay.engine.spark_compat.analysis import analyzer
from sandbox import landing_table

STACKED = """
    @dlt.table
    def stacked():
        rows = dlt.read_stream("raw").selectExpr("id", "id AS A", "id * 2 AS b")
        return rows.unpivot("id", {values}, "k", "v"){more}
"""


@pytest.mark.parametrize(("values", "more"), [(["A", "b"], ""), (None, ".repartition(3)")])
def test_a_panic_publishes_nothing_and_unpivot_avoids_it(box, monkeypatch, values, more):
    monkeypatch.delenv("ASSAY_ENGINE", raising=False)
    box.pipeline(landing_table("id LONG"), STACKED.format(values=values, more=more))
    box.land("1.csv", "3")
    with monkeypatch.context() as patch:
        patch.delitem(analyzer._STEPS, "unpivot")  # Sail's own panics
        assert "Not published: stacked" in box.run(code=1).said
    box.run()
    assert box.sql("SELECT * FROM stacked") == [(3, "A", 3), (3, "b", 6)]
