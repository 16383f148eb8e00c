"""A view is skipped only if all that decides its result is known and unchanged."""

import os
import shutil

import pytest

from assay.lake.lake import Lake
from assay.logical.clock import Dependence
from assay.planner.request import Selection
from assay.planner.workspace import open_workspace
from assay.project.project import open_project
from assay.runner.run import plan_for
from sandbox import Sandbox, landing_table

RAW = landing_table("id INT, due DATE")
MARCH_15, MARCH_25 = ("--now", "2026-03-15"), ("--now", "2026-03-25")


@pytest.fixture
def box(tmp_path):
    made = Sandbox(tmp_path / "project")
    made.write("assay.yml", "paths: {/landing: landing}\nsignals: {enabled: false}\n")
    return made


def steps(box, *arguments):
    return {step["table"]: step for step in box.json("plan", *arguments)}


def running(box, *arguments):
    return {name for name, step in steps(box, *arguments).items() if step["action"] != "skip"}


def views(**queries):
    return "\n".join(
        f"dlt.table(name={name!r})(lambda: spark.sql({sql!r}))" for name, sql in queries.items()
    )


def overwrite(path, text):
    """As `cp -p` does, with a file of the same size."""
    before = path.stat()
    path.write_text(text)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert path.stat().st_size == before.st_size


def edit(box, name, old, new):
    text = (box.root / name).read_text()
    assert old in text
    box.write(name, text.replace(old, new))


STAMPS = {
    "bare": "SELECT id, current_timestamp() AS at FROM raw",
    "spelt": "SELECT id, date_format(now(), 'yyyyMMdd') AS day, struct(now() AS at) AS s FROM raw",
    "totalled": "SELECT count(*) AS n, current_date() AS day FROM raw",
    "both_sides": "SELECT id, now() AS at FROM raw UNION ALL SELECT -id, now() FROM raw",
    "copied": "SELECT b.at AS loaded, r.due FROM bare b JOIN raw r USING (id) WHERE id > 0",
    "counted": "SELECT count(*) AS n FROM bare",
}
DEPENDENT = {
    "status": "SELECT if(current_date() > DATE'2026-03-20', 'over', 'open') AS r FROM raw",
    "days": "SELECT datediff(current_date(), DATE'2026-03-20') AS r FROM raw",
    "one_side": "SELECT due AS r FROM raw UNION ALL SELECT current_date()",
    "lateral": "SELECT current_date() AS today, datediff(today, due) AS r FROM raw",
    "nested": "SELECT count(*) AS r FROM raw WHERE due < (SELECT current_date())",
    "packed": "SELECT to_json(struct(*)) AS r FROM (SELECT id, current_date() AS d FROM raw)",
    "no_input": "SELECT current_date() AS r",
    "stamped": "SELECT due, current_date() AS today FROM raw",
    "peeked_at": "SELECT current_date() AS today FROM raw",
    "correlated": "SELECT current_date() AS today FROM raw",
}
READERS = {
    "passed_on": "SELECT due, today AS as_of FROM stamped",
    "overdue": "SELECT count(*) AS r FROM passed_on WHERE due < as_of",
    "found": "SELECT 1 AS r FROM correlated c WHERE EXISTS (SELECT 1 FROM raw WHERE due = c.today)",
}


def test_a_clock_counts_wherever_it_is_more_than_a_stamp(box):
    box.pipeline(
        RAW,
        views(**STAMPS, **DEPENDENT, **READERS),
        """
        @dlt.table
        def renamed():
            rows = dlt.read("raw").withColumn("t", F.current_date()).toDF("a", "b", "c")
            return rows.select("a", "b").where("b < c")

        @dlt.table(schema="due DATE, r INT GENERATED ALWAYS AS (datediff(current_date(), due))")
        def generated(): return dlt.read("raw").select("due")

        @dlt.table
        def as_column(): return dlt.read("raw").where(F.col("due") < F.col("current_date"))

        @dlt.table
        def real_column():
            rows = dlt.read("raw").withColumn("current_date", F.col("due"))
            return rows.where(F.col("due") <= F.col("current_date"))

        @dlt.table
        def peeking(): return spark.range(dlt.read("peeked_at").first().today.day)
        """,
    )
    box.land("1.csv", "1,2026-03-20")
    project = open_project(box.root)
    with open_workspace(project, Lake(project.storage), None) as workspace:
        planned = plan_for(workspace, Selection()).tables
        tables = [workspace.compiler.compile(table.name) for table in planned]
    clocks = {project.namespace.shorten(t.name): t.flows[0].clock for t in tables}
    timed = {name: clock for name, clock in clocks.items() if clock}
    expected = [*DEPENDENT, "renamed", "generated", "as_column"]
    assert timed == dict.fromkeys(expected, Dependence.DAILY)


def test_a_view_is_stamped_again_once_another_table_computes_with_its_stamp(box):
    stamped = views(stamped=DEPENDENT["stamped"])
    box.pipeline(RAW, stamped)
    box.land("1.csv", "1,2026-03-20")
    box.run(*MARCH_15)
    box.land("2.csv", "2,2026-03-20", "3,2026-03-28")
    box.run(*MARCH_25)
    box.pipeline(RAW, stamped, views(overdue="SELECT count(*) AS n FROM stamped WHERE due < today"))
    for now, overdue in ((MARCH_25, 2), (("--now", "2026-03-30"), 3)):
        box.run(*now)
        assert box.one("SELECT n FROM overdue") == overdue
    assert running(box, "--now", "2026-03-30T23:00") == set()


HELPERS = """
    import json
    RATES = json.load(open("rates.json"))
    _seen = {}

    def by_file(v): return v * RATES["rate"]

    def by_constant(v): return v * 2

    def caching(v): return _seen.setdefault(v, v + 1)

    def unrelated(): return 1

    class Rated(type): rate = 2

    class Plan(metaclass=Rated): pass

    SHOWN = 2
"""
FUNCTIONS = """
    import email.utils, os, flags, helpers
    from dataclasses import dataclass
    from pathlib import Path

    rate, home = int(spark.conf.get("rate", "2")), str(Path(__file__).parent)

    @dataclass
    class Tax:
        share: int
        def on(self, v): return v * self.share

    def at_call(v):
        with open(home + "/rates.json") as file:
            return v * int(file.read().strip("{}").split(":")[1])

    def imported_inside(v):
        from lazy import factor
        return v * factor()

    def mapper(batches):
        for batch in batches:
            yield batch.assign(r=batch.id * rate)[["r"]]

    def udf_view(name, function):
        query = lambda: dlt.read("raw").select(F.udf(function, "int")("id").alias("r"))
        dlt.table(name=name)(query)

    tax = Tax(rate)
    spark.udf.register("priced", lambda v: v * rate, "int")
    dlt.table(name="registered")(lambda: spark.sql("SELECT priced(id) AS r FROM raw"))
    dlt.table(name="mapped")(lambda: dlt.read("raw").select("id").mapInPandas(mapper, "r INT"))
    udf_view("method", lambda v: tax.on(v))
    udf_view("by_file", helpers.by_file)
    udf_view("by_constant", lambda v: helpers.by_constant(v))
    udf_view("imported_inside", imported_inside)
    udf_view("metaclass", lambda v: v * helpers.Plan.rate)
    udf_view("formatted", lambda v: v * int("{0.SHOWN}".format(helpers)))
    udf_view("flagged", lambda v: v * (3 if hasattr(flags, "NEW") else 2))
    udf_view("mail_date", lambda v: 3 * bool(email.utils.formatdate()))
    udf_view("at_call", at_call)
    udf_view("environment", lambda v: v * int(os.environ["RATE"]))

    @dlt.table
    @dlt.expect_or_drop("small", "priced(r) < 3")
    def ruled(): return dlt.read("raw").selectExpr("id AS r")

    @dlt.table(schema="id INT, r INT GENERATED ALWAYS AS (id * 2)")
    def generated(): return dlt.read("raw").select("id")

    @dlt.table
    def stream():
        kinds = {"a", "b", "c", "d"}
        rows = dlt.read_stream("raw").where(~F.col("id").cast("string").isin("a", "b"))
        known = F.udf(lambda v: helpers.caching(v) + (v in kinds) + len(home) * 0, "int")
        return rows.select(known("id").alias("r"), F.rand().alias("chance"))
"""


def test_a_view_runs_when_what_its_functions_use_changes_and_for_no_other_edit(
    box, tmp_path, monkeypatch, embedded
):
    """A cluster's workers have neither the project's data files nor its environment."""
    box.pipeline(RAW, FUNCTIONS)
    box.write("helpers.py", HELPERS)
    box.write("flags.py", "OLD = True\n")
    box.write("lazy.py", "def factor(): return 2\n")
    rates = box.write("rates.json", '{"rate":2}')
    monkeypatch.setenv("RATE", "2")
    box.land("1.csv", "1,")
    box.run()

    untracked = {"at_call", "environment", "mail_date"}
    edit(box, "helpers.py", "return 1", "return 11")
    edit(box, "helpers.py", "import json\n", "import json\n\n# Rates.\n")
    edit(box, "pipeline.py", "def at_call", "# Moved down.\n\ndef at_call")
    box.root = box.root.rename(tmp_path / "moved")
    edit(box, "pipeline.py", 'isin("a", "b")', 'isin("b", "a")')  # as a set may give them
    assert "code has changed" not in box.assay("plan").said
    found = steps(box)
    assert {name for name in found if found[name]["action"] != "skip"} == untracked
    assert "`open`" in found["at_call"]["why"]

    overwrite(box.root / rates.name, '{"rate":3}')
    monkeypatch.setenv("RATE", "3")
    edit(box, "helpers.py", "v * 2", "v * 3")
    edit(box, "helpers.py", "v + 1", "v + 2")
    edit(box, "helpers.py", "= 2", "= 3")
    edit(box, "flags.py", "OLD", "NEW")
    edit(box, "lazy.py", "2", "3")
    edit(box, "pipeline.py", "id * 2", "id * 3")
    assert "stream: Its code has changed" in box.run("--conf", "rate=3").said
    names = found.keys() - {"raw", "stream", "ruled"}
    rows = box.sql(" UNION ALL ".join(f"SELECT '{name}', r FROM `{name}`" for name in names))
    assert dict(rows) == dict.fromkeys(names, 3)
    assert box.sql("SELECT * FROM ruled") == []


def test_a_table_can_vouch_for_its_functions(box):
    box.pipeline(
        """
        import yaml
        loaded = F.udf(lambda v: yaml.safe_load(str(v)), "int")
        query = lambda: spark.range(1).select(loaded("id").alias("r"))
        dlt.table(name="plain")(query)
        dlt.table(name="vouched", table_properties={"assay.deterministic": "true"})(query)
        """
    )
    box.run()
    assert running(box) == {"plain"}


def test_a_batch_read_sees_an_overwrite_that_keeps_size_and_time(box, tmp_path_factory):
    box.pipeline(
        """
        rates = lambda: spark.read.json("/landing/rates.json")
        dlt.table(name="direct")(rates)
        dlt.table(name="kept")(lambda: rates().agg(F.max("r").alias("r")))
        """
    )
    file = box.land("rates.json", {"r": 2})
    box.run()
    copy = Sandbox(shutil.copytree(box.root, tmp_path_factory.mktemp("copy") / "project"))
    assert running(copy) == set()
    overwrite(file, '{"r": 3}\n')
    box.run()
    assert box.sql("SELECT * FROM direct, kept") == [(3, 3)]
    assert running(box) == set()
    assert box.spark.read.json("/landing/rates.json").columns == ["r"]
    overwrite(file, '{"s": 3}\n')
    assert box.spark.read.json("/landing/rates.json").columns == ["s"]


def test_a_batch_is_read_again_in_another_time_zone(box):
    box.pipeline(
        """
        @dlt.table
        def latest():
            rows = spark.read.schema("at TIMESTAMP").csv("/landing")
            return rows.agg(F.max(F.unix_seconds("at")).alias("seconds"))
        """
    )
    box.land("1.csv", "1970-01-01 01:00:00")
    for zone, seconds in (("UTC", 3600), ("Europe/Berlin", 0)):
        box.run("--conf", f"spark.sql.session.timeZone={zone}")
        assert box.one("SELECT seconds FROM latest") == seconds


def test_a_new_column_in_bronze_changes_no_code(box):
    code = """
        reader = spark.readStream.format("cloudFiles").option("cloudFiles.format", "json")
        trimmed = lambda rows: rows.select([F.trim(name).alias(name) for name in rows.columns])
        dlt.table(name="bronze")(lambda: trimmed(reader.load("/landing")))
        dlt.table(name="listed")(lambda: trimmed(dlt.read_stream("bronze")))
        dlt.create_streaming_table("latest")
        dlt.create_auto_cdc_flow(target="latest", source="bronze", keys=["id"], sequence_by="id")
    """
    starred = "SELECT * EXCEPT (_rescued_data) FROM"
    sql = views(stream=f"{starred} STREAM(bronze)", view=f"{starred} bronze")
    box.pipeline(code, sql)
    box.land("1.json", {"id": 1})
    box.run()
    box.land("2.json", {"id": 2, "extra": "x"})
    assert steps(box)["view"]["why"] == "the columns of its input have changed"
    assert "code" not in box.run().said
    box.land("3.json", {"id": 3, "more": "x"})
    box.pipeline(code, sql.replace("STREAM(bronze)", "STREAM(bronze) WHERE id > 1"))
    assert box.run().said.count("Its code has changed") == 1
