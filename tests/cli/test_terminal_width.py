"""Listings fit 80 columns without breaking a word, and JSON and CSV keep every field."""

import io
import subprocess

import pytest
from rich.console import Console

from assay.cli.output.table import print_table
from sandbox import Sandbox

TRACE = ("trace", "gold_daily_store_sales", "--where", "store_id = 'S01'")


@pytest.fixture(scope="module")
def retail(tmp_path_factory):
    box = Sandbox.example(tmp_path_factory.mktemp("retail"), "retail")
    git = ["git", "-C", box.root, "-c", "user.name=a", "-c", "user.email=a@example.com"]
    subprocess.run([*git, "init", "-q"], check=True)
    subprocess.run([*git, "commit", "-q", "--allow-empty", "-m", "Start"], check=True)
    box.run("--now", "2024-03-03T09:30:00")
    return box


@pytest.fixture(autouse=True)
def eighty_columns(monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")


def width(text):
    return max(map(len, text.splitlines()))


def laid_out(names, rows):
    out = io.StringIO()
    print_table(Console(file=out, force_terminal=False), names, rows)
    assert width(out.getvalue()) <= 80
    return out.getvalue()


def test_history_has_one_line_for_each_update(retail):
    (update,) = retail.json("history")
    for table, start in (((), "1"), (("silver_sales",), "0 1")):
        out = retail.assay("history", *table).out
        _, _, line = out.splitlines()
        assert width(out) <= 80
        assert " ".join(line.split()).startswith(f"{start} 2024-03-03 09:30 run")
    assert update["git_commit"][:8] in retail.assay("history").out
    assert {"rows_read", "tables", "user", "code", "rules", "settings"} < update.keys()
    header = retail.assay("history", "--format", "csv").out.splitlines()[0]
    assert header.split(",") == list(update)


def test_a_trace_fits_and_shows_every_value(retail):
    out, records = retail.assay(*TRACE).out, retail.json(*TRACE)
    assert width(out) <= 80
    assert {"bronze_sales", "quarantine(silver_sales)"} < {record["table"] for record in records}
    for record in records:
        for name, value in record.items():
            is_time = name in ("txn_timestamp", "_ingested_at")
            if value is not None:
                assert (value[:19].replace("T", " ") if is_time else str(value)) in out
                assert name == "table" or name in out.split()


def test_only_a_pipe_gets_long_lines(retail, monkeypatch):
    assert width(retail.assay("sql", "SELECT * FROM silver_sales").out) > 80
    monkeypatch.setattr(Console, "is_terminal", True)
    monkeypatch.setenv("TERM", "dumb")
    monkeypatch.chdir(retail.root)
    for command, word in (
        (["tables"], ".assay/default/gold_product_category_sales"),
        (["plan"], "gold_product_category_sales"),
        (["profile", "silver_sales"], "discount"),
        (["sql", "SELECT * FROM silver_sales"], "txn_timestamp"),
    ):
        out = retail.assay(*command).out
        assert width(out) <= 80 and word in out.split(), out


def test_columns_that_do_not_fit_continue_below():
    out = laid_out(["id", "a", "b"], [[7, "x" * 40, "y" * 40]])
    rows = [line.split() for line in out.splitlines() if line.strip(" ─")]
    assert rows == [["id", "a"], ["7", "x" * 40], ["id", "b"], ["7", "y" * 40]]


def test_a_sentence_wraps_and_a_name_does_not():
    out = laid_out(["name", "note"], [["n" * 50, "word " * 30]])
    assert out.split().count("word") == 30 and "n" * 50 in out


def test_a_value_wider_than_the_terminal_loses_nothing():
    out = laid_out(["id", "long", "", "wide"], [[1, "x" * 300, "", "語" * 60]])
    assert (out.count("x"), out.count("語")) == (300, 60)
