import pytest

from assay.engine.spark_compat.analysis.compared import relation_kind
from assay.errors import UnsupportedError
from assay.execution.dropped_rows.volatility import Volatility
from assay.flows.incremental.allowed import unlisted_in
from assay.logical import build, driving_path, functions, operators, sorts
from assay.logical.tree import Relation


@pytest.mark.parametrize("name", operators.FIELDS)
def test_each_row_names_an_operator_and_its_fields(name):
    described = Relation.DESCRIPTOR.fields_by_name[name].message_type
    assert operators.FIELDS[name] <= set(described.fields_by_name)


def test_each_property_in_the_table_is_defined():
    for name, _, properties in operators._ROWS:
        for one in properties.split():
            assert name in getattr(operators, one.upper())


@pytest.mark.parametrize("name", sorted(operators.UNKNOWN))
def test_an_unknown_operator_gets_the_cautious_answer(name):
    node = Relation()
    getattr(node, name).SetInParent()
    plan = build.select(node, ["a"])
    assert driving_path.below(node) == []
    assert not driving_path.is_local(node)
    assert functions.is_volatile(plan, set())
    assert Volatility(set()).varies(plan)
    assert sorts.picks_by_order(plan)
    assert unlisted_in(plan)
    with pytest.raises(UnsupportedError):
        relation_kind(node)
