import json

from sandbox import landing_table

RAW = landing_table("id INT, name STRING")
CLEAN = """
    @dlt.table
    @dlt.expect_or_fail("small", "id < 100")
    @dlt.expect_or_drop("positive", "id > 0")
    def clean():
        return dlt.read_stream("raw")
"""
PATHS = "paths: {/landing: landing}\n"


def problems(box, *arguments):
    result = box.assay("status", "--format", "json", *arguments, code=1)
    return [(problem["kind"], problem["subject"]) for problem in json.loads(result.out)]


def alerts(box):
    lines = (box.root / "alerts.json").read_text().splitlines()
    reports = [json.loads(line)["problems"] for line in lines]
    return [[(one["kind"], one["subject"]) for one in all_ if one["new"]] for all_ in reports]


def test_a_stopped_group_and_a_held_file_alert_once(box):
    box.write("assay.yml", PATHS + "on_problem: 'cat >> alerts.json # hook-secret'")
    box.pipeline(RAW, CLEAN)
    name = "$(touch injected).csv"
    box.land(name, "1,Ann")
    box.land("2.csv", "100,Private Person")
    (outcome,) = json.loads(box.run("--format", "json", code=1).out)
    assert (outcome["update_id"], outcome["stopped"][0]["tables"]) == (1, ["clean"])
    assert [(t["table_name"], t["rows_written"]) for t in outcome["tables"]] == [("raw", 2)]

    box.run("--refresh", "raw")
    assert problems(box) == [("stopped", "clean")]
    box.land(name, "2,Bob")
    box.run(code=1)
    assert alerts(box) == [[("stopped", "clean")], [("held", f"/landing/{name}")]]
    assert not (box.root / "injected").exists()
    assert "Private" not in (box.root / "alerts.json").read_text()
    assert "Private" not in (box.root / ".assay/_assay/status.json").read_text()
    assert "hook-secret" not in box.assay("history", "--format", "json").out

    box.assay("set-aside", "--file", "/landing/2.csv", "--reason", "wrong")
    assert problems(box) == [("held", f"/landing/{name}")]
    box.assay("reload", f"/landing/{name}")
    assert "No problem." in box.assay("status").said


def test_limits_and_broken_code(box):
    limits = "freshness: {clean: 1 hour}\nmax_quarantine_rate: {clean: 25%}\n"
    box.write(
        "assay.yml", PATHS + limits + "on_problem: [sh, -c, 'cat >> alerts.json && test -e up']"
    )
    box.pipeline(RAW, CLEAN)
    box.land("1.csv", "1,a", "0,b", "2,c")
    assert "failed with exit code 1" in box.run("--now", "2026-01-01T10:00").said
    box.write("up", "")
    assert problems(box, "--now", "2026-01-01T11:00", "--notify") == [("quarantine", "clean")]
    assert alerts(box) == [[("quarantine", "clean")]] * 2  # again, as the first try failed

    box.land("2.csv", "3,a", "4,b", "5,c", "0,d")
    box.run("--now", "2026-01-01T10:30")
    box.assay("status", "--now", "2026-01-01T11:30")
    assert problems(box, "--now", "2026-01-01T11:31", "--notify") == [("stale", "clean")]

    box.pipeline("oops(")
    box.run("--now", "2026-01-01T11:32", code=2)
    assert alerts(box)[2:] == [[("stale", "clean")], [("failed", "")]]


def test_a_wrong_limit_is_refused(box):
    box.write("assay.yml", "freshness: {clean: 15}")
    assert "`freshness.clean`" in box.assay("status", code=2).said
