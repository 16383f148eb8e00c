import json

from assay.lake.store import Store
from sandbox import landing_table

BRONZE = landing_table("id INT, kind STRING, x DOUBLE")
CODE = """
    @dlt.table
    @dlt.expect("light", "{light}")
    @dlt.expect_or_drop("valid", "{valid}")
    def silver():
        return dlt.read_stream("raw").selectExpr({columns}, "current_timestamp() AS at")

    @dlt.table
    def gold():
        return dlt.read("silver").groupBy("kind").agg(F.count("*").alias("n"))

    @assay.audit
    def few_rows():
        return dlt.read("silver").agg(F.count("*").alias("n")).where("n > 5")
"""


def files(box):
    found = (box.root / ".assay").rglob("*")
    return {path: path.is_file() and path.read_bytes() for path in found}


def diff(box, *options, code=0):
    result = box.assay("plan", "--diff", "--format", "json", *options, code=code)
    return {table["table"]: table for table in json.loads(result.out)}, result.err


def moved(table):
    return table["gained"], table["lost"], table["changed"]


def test_it_shows_a_rebuild_and_touches_nothing(box):
    box.pipeline(BRONZE, CODE.format(light="x < 2", valid="id > 1", columns="'id', 'kind', 'x'"))
    box.land("1.csv", "1,a,1", "2,a,1", "2,a,1", "3,b,5", "4,c,9")
    box.run()
    box.land("2.csv", "5,a,1", "6,a,1")
    assert "No table would change" in diff(box)[1]

    columns = "'bigint(id) AS id', 'kind', 'if(id = 3, x + 1, x) AS x', '1 AS one'"
    box.pipeline(BRONZE, CODE.format(light="x < 7", valid="id <> 4", columns=columns))
    with Store(box.root / ".assay").locks.writing():
        before = files(box)
        tables, said = diff(box)
        assert files(box) == before
    silver = tables["silver"]
    assert "run --full-refresh silver" in said and list(tables) == ["silver", "gold"]
    assert (moved(silver), moved(tables["gold"])) == ((1, 1, 1), (0, 1, 1))
    assert [tuple(change.values()) for change in silver["columns"]] == [
        ("id", "int", "bigint"),
        ("one", None, "int"),
    ]
    assert (silver["changed_by_column"], silver["not_compared"]) == ({"x": 1}, ["at"])
    assert [row["id"] for row in silver["gained_samples"] + silver["lost_samples"]] == [1, 4]
    assert [(p["before"]["x"], p["after"]["x"]) for p in silver["changed_samples"]] == [(5, 6)]
    shifts = {rule["rule"]: (rule["before"], rule["after"]) for rule in silver["rules"]}
    assert shifts == {"light": (2, 0), "valid": (1, 1)}

    tables, said = diff(box, "--new-input", code=1)
    assert (tables["raw"]["gained"], tables["silver"]["rows_after"]) == (2, 6)
    assert "The audit `few_rows` found 1 row" in said


def test_a_landing_table_is_rebuilt_from_the_files_that_it_had(box):
    box.pipeline(BRONZE)
    box.land("1.csv", "1,a,1")
    assert diff(box)[0]["raw"]["is_new"] and not (box.root / ".assay").exists()
    box.run()
    box.land("2.csv", "2,b,1")
    box.pipeline(BRONZE.replace("load('/landing')", "load('/landing').replace('a', 'z')"))
    assert moved(diff(box)[0]["raw"]) == (0, 0, 1)
