import pytest


@pytest.mark.parametrize(
    "guard",
    [
        "CASE WHEN id < {} THEN raise_error('boom') ELSE id END",
        "if(id < {}, raise_error('boom'), id)",
        "coalesce(if(id < {}, NULL, id), raise_error('boom'))",
    ],
)
def test_a_guard_raises_only_where_it_is_reached(box, guard):
    assert box.sql(f"SELECT {guard.format(0)} FROM range(2)") == [(0,), (1,)]
    assert "boom" in box.assay("sql", f"SELECT {guard.format(1)} FROM range(2)", code=1).said


def test_an_intersection_of_no_sketches_is_refused_by_name(box):
    query = "SELECT theta_intersection_agg(unhex(nullif(id, id))) FROM range(1)"
    assert "with no sketch is not supported" in box.assay("sql", query, code=2).said
