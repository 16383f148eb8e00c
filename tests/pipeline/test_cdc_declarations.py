import pytest

from assay.errors import CodeError
from assay.lake.lake import Lake
from assay.pipeline.records import Columns
from assay.planner.workspace import open_workspace
from assay.project.project import open_project

START = "from pyspark import pipelines as dp\ndlt.create_streaming_table('t')"
CALL = "dlt.apply_changes('t', 's', ['id'], 'n', {})"


def declared(box, code):
    box.pipeline(START, code)
    project = open_project(box.root)
    with open_workspace(project, Lake(project.storage), None) as workspace:
        return workspace.compiler.pipeline.datasets["main.default.t"].flows[0]


@pytest.mark.parametrize(
    "call",
    [
        "dp.create_auto_cdc_flow('t', 's', ['id'], 'n', 'gone', None, ['op'], 2)",
        "dp.create_auto_cdc_flow('t', 's', ['id'], 'n', None, False, 'gone',"
        " None, None, ['op'], 2)",
        "dlt.apply_changes('t', 's', [F.col('id')], F.col('n'), None, None, 'gone',"
        " except_column_list=[F.col('op')], stored_as_scd_type='2')",
    ],
)
def test_both_orders_of_parameters_mean_the_same(box, call):
    flow = declared(box, call)
    cdc = flow.cdc
    assert (flow.name, cdc.keys, cdc.scd_type) == ("t", ("id",), 2)
    assert cdc.deletes.expression_string.expression == "gone"
    assert (cdc.columns, cdc.ignore_nulls) == (Columns(("op",)), None)


@pytest.mark.parametrize(
    ("code", "said"),
    [
        (CALL.format("stored_as_scd_type=3"), "is 1 or 2"),
        (CALL.format("column_list=['id'], except_column_list=['b']"), "not both"),
        (CALL.format("except_column_list=['ID']"), "must be among"),
        (CALL.format("apply_as_truncates='x', stored_as_scd_type=2"), "type 1 only"),
        (CALL.format("ignore_nul_updates=True"), "Did you mean `ignore_null_updates`"),
        ("dlt.apply_changes('t', 's', ['s.id'], 'n')", "plain column names"),
        ("dlt.apply_changes('t', 's', ['id'])", "needs `sequence_by`"),
        (CALL.format("") + "; dlt.append_flow(target='t')(lambda: 0)", "cannot have both"),
    ],
)
def test_a_wrong_call_is_refused_at_its_line(box, code, said):
    with pytest.raises(CodeError, match=said) as caught:
        declared(box, code)
    assert caught.value.place.line == 4


def test_one_snapshot_with_its_version_is_given_once(box):
    pair = "(spark.range(2), 7)"
    call = f"dlt.apply_changes_from_snapshot('t', keys=['id'], snapshot_and_version={pair})"
    box.pipeline(START, call)
    box.run()
    assert box.sql("SELECT * FROM t") == [(0,), (1,)]
