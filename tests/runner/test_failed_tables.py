"""Input that keeps one table from being planned stops no unrelated table."""

import json
import shutil

OTHER = """
    @dlt.table
    def other(): return spark.readStream.schema("n INT").json("/landing/other")

    @dlt.table
    def others(): return dlt.read("other").groupBy().count()
"""


def run_with_more(box, *arguments, code):
    """Gives what was said, once it is seen that the unrelated tables took their new file."""
    count = len(list(box.root.glob("landing/other/*"))) + 1
    box.land(f"other/{count}.json", {"n": count})
    said = box.run(*arguments, code=code).said
    assert box.one("SELECT count FROM others") == count
    return said


def test_a_table_that_cannot_follow_a_wider_type_stops_with_its_group(box):
    code = """
        @dlt.table
        def raw():
            return spark.sql('''SELECT * FROM STREAM read_files('/landing/raw', format => 'json',
                schemaEvolutionMode => 'addNewColumnsWithTypeWidening')''')

        @dlt.table
        def half(): return dlt.read_stream("raw").select((F.col("price") / 2).alias("half"))

        @dlt.table
        def both(): return dlt.read("raw").crossJoin(dlt.read("half")).groupBy().count()
    """
    box.pipeline(code, OTHER)
    box.land("raw/1.json", {"price": 10})
    run_with_more(box, code=0)
    box.pipeline(code, OTHER, "# An edit that no update has published.")
    box.run()
    box.land("raw/2.json", {"price": 10.5})
    said = run_with_more(box, code=1)
    assert "assay run --full-refresh half" in said and "Not published: half, both." in said
    assert box.sql("SELECT count(*), max(count) FROM raw, both") == [(2, 1)]
    assert "`half` cannot keep its rows" in box.assay("plan", code=2).said
    box.pipeline(code, OTHER, "# It stands stopped, so a later edit does not take the blame.")
    run_with_more(box, code=1)
    box.run("--full-refresh", "half")
    assert box.sql("SELECT double(half), count FROM half, both") == [(5.0, 4), (5.25, 4)]


def test_input_that_goes_or_loses_a_column_stops_only_what_reads_it(box):
    code = """
        @dlt.table
        def gone(): return spark.read.json("/landing/gone/*.json")

        @dlt.table
        def after_gone(): return dlt.read("gone").select("a")

        @dlt.table
        def changed(): return spark.read.json("/landing/changed")

        @dlt.table
        def looks():
            return spark.range(dlt.read("changed").select("a").count())

        @dlt.table
        def audited(): return spark.read.json("/landing/changed")

        @assay.audit
        def positive(): return dlt.read("audited").where("a < 0")
    """
    box.pipeline(code, OTHER)
    for name in ("gone", "changed"):
        box.land(f"{name}/1.json", {"a": 1})
    run_with_more(box, code=0)
    shutil.rmtree(box.root / "landing/gone")
    box.land("changed/1.json", {"renamed": 1})
    run_with_more(box, code=1)
    stopped = {
        line["subject"] for line in json.loads(box.assay("status", "--format", "json", code=1).out)
    }
    assert stopped == {"gone", "after_gone", "looks", "audited"}
    assert box.sql("SELECT renamed, audited.a FROM changed, audited") == [(1, 1)]


def test_a_mistake_in_edited_code_still_changes_nothing(box):
    box.pipeline(OTHER)
    run_with_more(box, code=0)
    box.pipeline(OTHER.replace("groupBy()", "groupBy('typo')"))
    box.land("other/2.json", {"n": 2})
    for _ in range(2):
        assert "typo" in box.run(code=2).said
    assert box.one("SELECT count(*) FROM other") == 1
