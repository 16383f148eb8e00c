import json
import subprocess
import sys
from pathlib import Path

import pytest

import assay
from sandbox import Sandbox, landing_table

EXAMPLES = sorted(path.parent for path in Path(assay.__file__).parent.glob("examples/*/assay.yml"))

PIPELINE = """
    @dlt.view
    def priced():
        rates = spark.read.table("ref.rates")
        return dlt.read_stream("raw").join(rates, "currency").withColumn("eur", F.expr("n * rate"))

    @dlt.table
    @dlt.expect_or_fail("small", "n < 100")
    def silver():
        return dlt.read_stream("priced").withColumn("at", F.current_timestamp())

    @dlt.table
    def currencies():
        return spark.read.table("ref.rates").agg(F.count("*").alias("known"))

    @dlt.table
    def unrelated():
        raise RuntimeError("not needed by these tests")

    @assay.audit
    def no_13():
        return dlt.read("priced").join(dlt.read("silver"), "n", "semi").where("n = 13")

    @dlt.foreach_batch_sink(name="out")
    def out(rows, number):
        open("sent", "w").close()

    @dlt.append_flow(target="out")
    def send():
        return dlt.read_stream("silver").select("code")
"""
RATES = (
    "ref.rates: {columns: 'currency STRING, rate DECIMAL(5,2)', rows: [{currency: NO, rate: 0.1}]}"
)


def results(box, code=1):
    found = json.loads(box.assay("test", "--format", "json", code=code).out)
    return {test["test"]: test["failure"] for test in found}


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda path: path.name)
def test_an_example_passes_its_tests(tmp_path, example):
    box = Sandbox.example(tmp_path, example.name)
    assert len(results(box, code=0)) >= 2
    assert not (tmp_path / ".assay").exists()


def test_cases_use_only_what_they_are_given(box):
    box.pipeline(landing_table("code STRING, currency STRING, n INT"), PIPELINE)
    box.land("real.csv", "real,NO,1")
    box.write(
        "tests/cases.yml",
        f"""
        chain:
          updates:
            - now: 2026-05-01T10:00:00+02:00
              given:
                {RATES}
                /landing: [{{code: 007, currency: NO, n: 5}}]
              expect:
                silver: [{{code: "007", eur: 0.50, at: 2026-05-01 08:00:00}}]
                priced: [{{n: 5}}]
            - given:
                /landing: [{{code: b, currency: NO, n: 6}}]
                ref.rates: {{replace: true, rows: [{{currency: NO, rate: 2}}]}}
              expect:
                silver: [{{}}, {{eur: 0.5}}]
                currencies: [{{known: 1}}]
                out: [{{code: 007}}, {{code: b}}]
        audited:
          given:
            {RATES}
            /landing/a.csv: "a,NO,13\\n"
          run: silver
          fails: no_13
        wrong rows:
          given:
            /landing/a.csv: "a ,NO,1\\nb,NO,\\n"
          expect:
            raw: [{{code: a, n: 1}}, {{code: b, n: null}}]
        does not fail:
          run: raw
          fails: small
        misspelt path:
          given: {{/landng: []}}
          expect: {{raw: []}}
        wrong type:
          given: {{/landing: [{{n: 1.5}}]}}
          expect: {{raw: []}}
        type of the first update:
          updates:
            - given: {{ref.rates: [{{rate: 1}}]}}
            - given: {{ref.rates: [{{rate: 1.5}}]}}
              expect: {{currencies: []}}
        wrong column:
          expect: {{raw: [{{cod: 1}}]}}
        """,
    )
    found = results(box)
    assert (found["chain"], found["audited"]) == ("", "")
    assert found["wrong rows"].splitlines() == [
        "raw: 1 missing (-), 1 unexpected (+), 1 as expected",
        "   code  n",
        '-  "a"   1',
        '+  "a "  1',
    ]
    assert "did not fail with `small`" in found["does not fail"]
    assert "Did you mean `/landing`?" in found["misspelt path"]
    assert "`n` is of type int, and '1.5' is not" in found["wrong type"]
    assert "`rate` is of type bigint" in found["type of the first update"]
    assert "Did you mean `code`?" in found["wrong column"]
    assert not {".assay", "sent"} & {path.name for path in box.root.iterdir()}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a: {fails: x}\na: {fails: y}", "cases.yml:2: This is not valid YAML: a key must be"),
        ("a: {fails: x}\nb: {expects: {}}", "cases.yml:2: Unknown key `expects`"),
        ("a: {given: {raw: []}}", "checks nothing"),
        ("a: {expect: {raw: }}", "must be a list"),
        ("a: {updates: [], now: 1}", "belongs in one of the `updates`"),
        ("", "There is no test"),
    ],
)
def test_a_faulty_file_is_refused(box, text, message):
    box.write("tests/cases.yml", text)
    assert message in box.assay("test", code=2).said


def test_the_fixture_as_documented(tmp_path):
    box = Sandbox.example(tmp_path, "telemetry")
    manual = (Path(__file__).parents[2] / "docs" / "testing.md").read_text()
    documented = manual.split("```python\n")[1].split("```")[0]
    box.write("tests/test_b.py", documented)
    box.write(
        "tests/test_a.py",
        """
        import sys

        def test_the_plugin_loads_nothing():
            assert "assay.testing.unit.plugin" in sys.modules and "pyspark" not in sys.modules
        """,
    )
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", box.root / "tests"]
    done = subprocess.run(command, capture_output=True, text=True, check=False, cwd=tmp_path.parent)
    assert "2 passed" in done.stdout, done.stdout


def test_given_rows_of_binary_files_have_all_the_columns_of_the_format(box):
    box.pipeline("""
        @dlt.table
        def sizes():
            return spark.read.format("binaryFile").load("/landing").select("path", "length")
    """)
    box.write(
        "tests/cases.yml",
        """
        only paths:
          given: {/landing: [{path: a.png}]}
          expect: {sizes: [{path: a.png, length: null}]}
        """,
    )
    assert not any(results(box, code=0).values())
