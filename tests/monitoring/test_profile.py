from sandbox import landing_table


def test_each_kind_of_column(box):
    rows = [{"n": n, "word": "ab"[n % 4 == 0], "x": n / 2, "list": [n % 2]} for n in range(1, 101)]
    box.land("1.json", *rows, '{"x": "NaN", "day": "2026-01-02", "word": "\\u001b[31m"}')
    schema = "n INT, word STRING, x DOUBLE, list ARRAY<INT>, day DATE, none MAP<STRING, INT>"
    box.pipeline(landing_table(schema, form="json"))
    box.run()
    n, word, x, listed, day, none = box.json("profile", "raw")

    assert (n["type"], n["rows"], n["nulls"], n["distinct"]) == ("int", 101, 1, 100)
    assert (n["min"], n["max"]) == (1, 100)
    assert n["quantiles"] == {"p5": 5, "p25": 25, "p50": 50, "p75": 75, "p95": 95}
    assert [one["rows"] for one in n["histogram"]] == [5] * 20
    assert word["top"][:2] == [{"value": "a", "rows": 75}, {"value": "b", "rows": 25}]
    assert (x["max"], sum(one["rows"] for one in x["histogram"])) == ("NaN", 100)
    assert (listed["distinct"], listed["min"]) == (2, None)
    assert (day["nulls"], day["min"]) == (100, "2026-01-02")
    assert (none["nulls"], none["distinct"], none["top"]) == (101, 0, [])
    assert "\x1b" not in box.assay("profile", "raw").out
