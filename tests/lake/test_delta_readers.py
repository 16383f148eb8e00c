"""`deltalake` alone reads every kind of table, and its filters lose no row to our statistics."""

from datetime import date, datetime, timezone
from decimal import Decimal

import deltalake
import pyarrow as pa
import pytest

from assay.lake.delta import log_writer
from lake.shop import delta, query, rows
from sandbox import Sandbox, landing_table

UTC = timezone.utc
WIDE = "12345678901234567890.12345678901"
VALUES = {
    "STRING": {"'a b/c%20=d:é+#?'": "a b/c%20=d:é+#?", "' '": " ", "'null'": "null"},
    "INT": {"0": 0, "-7": -7},
    "BIGINT": {"9007199254740993": 9007199254740993, "9007199254740992": 9007199254740992},
    "BOOLEAN": {"true": True, "false": False},
    "DOUBLE": {"1e-7": 1e-7, "1e22": 1e22},
    "FLOAT": {"0.5": 0.5, "0.1": 0.10000000149011612},
    "DECIMAL(9,2)": {"-1.50": Decimal("-1.50"), "0.07": Decimal("0.07")},
    "DECIMAL(38,12)": {f"'{WIDE}{end}'": Decimal(f"{WIDE}{end}") for end in (1, 2)},
    "DATE": {"'1970-01-01'": date(1970, 1, 1), "'0999-12-31'": date(999, 12, 31)},
    "TIMESTAMP": {
        "'2026-03-01 10:00:00.123456'": datetime(2026, 3, 1, 10, 0, 0, 123456, UTC),
        "'1969-12-31 23:59:59.999999'": datetime(1969, 12, 31, 23, 59, 59, 999999, UTC),
    },
    "TIMESTAMP_NTZ": {
        "'2026-03-01 10:00:00.123456'": datetime(2026, 3, 1, 10, 0, 0, 123456),
        "'2026-03-01 00:00:00'": datetime(2026, 3, 1),
    },
}
NAMES = {kind: f"c{number}" for number, kind in enumerate(VALUES)}
IDS = (0, 1, 2, 3)
ODD = """
    @dlt.table(partition_cols=["Part Of"])
    def odd():
        return dlt.read_stream("raw").selectExpr(
            "id AS `Mixed Case`", "id AS `a,b;(c)=é`", "id AS `dot.ted`", "'x y' AS `Part Of`",
            "CASE id WHEN 1 THEN double('NaN') ELSE double(id) END AS nan",
            "named_struct('in side', id, 'list', array(id, NULL)) AS nested", "map('k', id) AS m",
            "repeat('z', 40 * id) AS long", {more})
"""


def typed(kind):
    cases = " ".join(f"WHEN {n} THEN CAST({text} AS {kind})" for n, text in enumerate(VALUES[kind]))
    return f"CASE id {cases} END AS {NAMES[kind]}"


@pytest.fixture(scope="module")
def box(tmp_path_factory):
    """Two updates, the second with a new column, and then a compaction."""
    box = Sandbox(tmp_path_factory.mktemp("kinds"))
    selected = f"dlt.read_stream('raw').selectExpr('id', *{list(map(typed, VALUES))!r})"
    tables = [
        landing_table("id INT"),
        f"@dlt.table\ndef flat(): return {selected}",
        f"@dlt.table(partition_cols={list(NAMES.values())})\ndef parted(): return {selected}",
    ]
    for update, more in enumerate(['"id AS n"', '"id AS n", "id AS added"']):
        box.pipeline(*tables, ODD.format(more=more))
        box.land(f"{update}.csv", *map(str, IDS[update::2]))
        box.run()
    box.assay("maintain")
    return box


@pytest.mark.parametrize(("name", "version"), [("flat", 1), ("flat", None), ("parted", None)])
def test_every_type_is_read_and_filtered(box, name, version):
    table = delta(box, name, version)
    columns = [[*values.values(), None, None][:4] for values in VALUES.values()]
    assert query(table) == list(zip(IDS, *columns, strict=True))
    for kind, values in VALUES.items():
        column = NAMES[kind]
        nulls = query(table, f"SELECT id FROM t WHERE {column} IS NULL")
        assert nulls == [(number,) for number in IDS[len(values) :]], kind
        for number, text in enumerate(values):
            value = f"CAST({text} AS {kind.removesuffix('_NTZ')})"
            assert query(table, f"SELECT id FROM t WHERE {column} = {value}") == [(number,)], kind


@pytest.mark.filterwarnings("ignore:The pyarrow engine")
def test_filters_of_the_arrow_reader_lose_no_row(box):
    table = delta(box, "flat", 1)
    for kind, values in VALUES.items():
        if kind.startswith("DECIMAL(38") and deltalake.__version__.startswith("1.6."):
            continue  # it has no bounds, and that release then drops the file: see docs/format.md
        for number, value in enumerate(values.values()):
            found = table.to_pyarrow_table(filters=[(NAMES[kind], "=", value)])
            assert found["id"].to_pylist() == [number], kind


def test_awkward_names_nested_values_and_changed_columns(box):
    table = delta(box, "odd")
    for name in ("Mixed Case", "a,b;(c)=é", "dot.ted"):
        assert query(table, f'SELECT n, "Part Of" FROM t WHERE "{name}" = 3') == [(3, "x y")]
    assert query(table, "SELECT n FROM t WHERE nan > 1000") == [(1,)]
    (logged,) = pa.table(table.get_add_actions(flatten=True)).to_pylist()
    assert (logged.get("max.nan"), logged["max.n"]) == (None, 3)
    assert query(table, "SELECT n FROM t WHERE long > repeat('z', 100)") == [(3,)]
    assert query(table, "SELECT n FROM t WHERE added IS NULL") == [(0,), (2,)]
    nested = query(table, "SELECT nested, m FROM t WHERE n = 2")
    assert nested == [({"in side": 2, "list": [2, None]}, [("k", 2)])]
    assert "added" not in [field.name for field in delta(box, "odd", 0).schema().fields]


def test_nan_is_not_hidden_by_the_statistics_of_a_file(box):
    for table in ("odd VERSION AS OF 1", "odd"):
        nan = f"(SELECT n, nan FROM {table} WHERE added IS NOT NULL)"
        assert box.sql(f"SELECT * FROM {nan}") == [(1, "NaN"), (3, 3.0)]
        assert box.sql(f"SELECT n FROM {nan} WHERE nan > 100") == [(1,)]
        assert box.one(f"SELECT max(nan) FROM {table}") == "NaN"


def test_restored_and_old_versions_past_a_checkpoint(stocked, monkeypatch):
    monkeypatch.setattr(log_writer, "CHECKPOINT_EVERY", 4)
    versions = [rows(stocked, "totals", version) for version in range(3)]
    for update in (1, 2, 3):
        stocked.assay("restore", "--update", update)
    assert list((stocked.root / ".assay/default/totals/_delta_log").glob("*4.checkpoint.parquet"))
    assert [rows(stocked, "totals", version) for version in range(6)] == versions * 2
    assert len(set(map(repr, versions))) == 3
