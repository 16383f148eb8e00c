import os
import pty
import select
import sys
from pathlib import Path
from subprocess import Popen

import pytest
from IPython.core.interactiveshell import InteractiveShell
from traitlets.config import Config

import assay
from assay.errors import UsageError
from sandbox import landing_table

CODE = """
    @dlt.view
    def doubled():
        return dlt.read_stream("raw").withColumn("n", F.col("n") * {factor})

    @dlt.table
    @dlt.expect_or_drop("small", "n < 10")
    def silver():
        return dlt.read_stream("doubled")
"""


@pytest.fixture
def shell(tmp_path):
    config = Config({"HistoryManager": {"enabled": False}})
    main = sys.modules["__main__"]
    yield InteractiveShell.instance(config=config, ipython_dir=str(tmp_path / "ipython"))
    InteractiveShell.clear_instance()
    sys.modules["__main__"] = main


def test_a_preview_follows_the_saved_code(box, shell):
    bronze = landing_table("word STRING, n INT")
    box.pipeline(bronze, CODE.format(factor=2))
    box.land("1.csv", "<b>a</b>,1", "b,4")
    box.run()
    spark = assay.session(box.root)
    shown = shell.display_formatter.format(spark.table("silver"))[0]["text/html"]
    assert ">&lt;b&gt;a&lt;/b&gt;</td>" in shown and "<th>n<br><small>int</small>" in shown

    box.pipeline(bronze, CODE.format(factor=3))
    box.land("2.csv", "c,2")
    gained = spark.preview("silver").exceptAll(spark.table("silver"))
    assert sorted(row.n for row in gained.collect()) == [3, 6]
    assert [row.n for row in spark.preview("quarantine(silver)").collect()] == [12]
    assert spark.preview("doubled").count() == 3
    assert spark.table("raw").count() == 2
    with pytest.raises(UsageError, match="Did you mean `silver`"):
        spark.preview("silvr")


def test_breakpoint_has_the_terminal(box):
    box.pipeline(
        landing_table("n INT"),
        """
        @dlt.table
        def silver():
            rows = dlt.read("raw")
            breakpoint()
            return rows
        """,
    )
    box.land("1.csv", "1", "2")
    ours, theirs = pty.openpty()
    command = [Path(sys.executable).with_name("assay"), "-C", box.root, "run"]
    terminal = {"stdin": theirs, "stdout": theirs, "stderr": theirs}

    def answer(typed):
        os.write(ours, typed)
        said = b""
        while not said.endswith(b"(Pdb) "):
            assert select.select([ours], [], [], 60)[0] and len(said) < 20_000, said
            said += os.read(ours, 4096)
        return said

    with Popen(command, env={**os.environ, "TERM": "xterm"}, **terminal) as process:
        try:
            assert b"silver()" in answer(b"")
            assert b"'rows: 0'" in answer(b"p f'rows: {rows.count()}'\n")
            answer(b"c\n")
            said = answer(b"p f'rows: {rows.count()}'\n")
            assert b"'rows: 2'" in said and b"\x1b[2K" not in said  # no spinner clears the line
            os.write(ours, b"c\n")
            assert process.wait(60) == 0
        finally:
            process.kill()
            os.close(ours)
            os.close(theirs)
