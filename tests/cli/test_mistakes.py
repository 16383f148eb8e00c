"""A mistake is named with its place, and nothing is written."""

import sys

import pytest

from sandbox import landing_table

RAW = landing_table("id INT, amount INT")
FIRST_LINE = 7


@pytest.mark.parametrize(
    ("code", "line", "words"),
    [
        ('@dlt.table\ndef t():\n  return dlt.read("rwa")', 3, "no table `rwa`|Did you mean `raw`"),
        (
            '@dlt.table\ndef t():\n  return (dlt.read("raw")\n  .select("amont"))',
            4,
            "`amont`|`amount`",
        ),
        (
            '@dlt.table\ndef t():\n  return spark.sql("""SELECT 1 AS a,\n amont FROM raw""")',
            4,
            "`amont`",
        ),
        (
            '@dlt.table\ndef t():\n  return dlt.read("raw").select(F.col("id") + F.col("amont"))',
            3,
            "amont",
        ),
        ('@dlt.table\ndef t(): return dlt.read("raw").dropDuplicates(["di"])', 2, "`di`"),
        (
            '@dlt.table\ndef a(): return dlt.read("b")\n@dlt.table\ndef b(): return dlt.read("a")',
            4,
            "a reads b reads a",
        ),
        (
            '@dlt.table\n@dlt.expect("r", "amont > 0")\ndef t(): return dlt.read("raw")',
            2,
            "expectation `r`|`amount`",
        ),
        (
            '@dlt.table\n@dlt.expect("r", "amount >")\ndef t(): return dlt.read("raw")',
            2,
            "expectation `r`",
        ),
        (
            '@dlt.table\n@dlt.expect("r", "amount")\ndef t(): return dlt.read("raw")',
            2,
            "not boolean",
        ),
        (
            '@dlt.table\n@dlt.expect("r", "sum(id) > 0")\ndef t(): return dlt.read("raw")',
            2,
            "aggregate",
        ),
        ('@dlt.table\n@assay.unique("di")\ndef t(): return dlt.read("raw")', 2, "`di`"),
        ('@dlt.table\ndef t():\n  return spark.read.csv("/landing/nowhere")', 3, "nowhere"),
        ('@dlt.table\ndef t():\n  return dlt.read("raw").selectExpr("nosuch(id)")', 3, "nosuch"),
        ('@dlt.table\ndef t():\n  dlt.read("raw").write.saveAsTable("x")', 3, "not supported"),
        ('@dlt.table\ndef t(): dlt.read("raw")', 1, "must return a DataFrame"),
        (
            '@dlt.table\ndef t(): return dlt.read("raw").select("id", "id")',
            1,
            "two columns named `id`",
        ),
        (
            '@dlt.table\ndef t(): return dlt.read_stream("raw").withWatermark("id", "1 hour")',
            1,
            "timestamp",
        ),
        ('@dlt.table(partition_cols=["di"])\ndef t(): return dlt.read("raw")', 1, "`di`"),
        ('@dlt.view\ndef unused():\n  return dlt.read("rwa")', 3, "`rwa`"),
        ("@dlt.tabel\ndef t(): pass", 1, "Did you mean `table`"),
        ("def t(:", 1, "SyntaxError"),
        ("x = 1\n1 / 0", 2, "ZeroDivisionError"),
        ('spark.conf.get("missing")', 1, "--conf missing=VALUE"),
    ],
)
def test_mistake(box, code, line, words):
    box.pipeline(RAW, code)
    box.land("a.csv", "1,2")
    said = box.run(code=2).said
    # Python 3.10 calls a bare decorator from the line of the `def`.
    line += line == 1 and code.startswith("@dlt.table\n") and sys.version_info < (3, 11)
    assert f"pipeline.py:{FIRST_LINE + line - 1}: " in said
    for word in words.split("|"):
        assert word in said
    assert "Traceback" not in said
    assert not (box.root / ".assay").exists()


def test_an_unknown_setting_names_the_nearest(box):
    box.write("assay.yml", "storge: lake")
    assert "Did you mean `storage`" in box.run(code=2).said
