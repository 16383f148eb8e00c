"""Does what docs/tutorial.md says, and looks for the output that it shows."""

import io
import os
import re
import shlex
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path

from assay.cli.main import invoke

TUTORIAL = Path(__file__).parents[2] / "docs" / "tutorial.md"
BLOCK = re.compile(r"(?:`([^`\n]+)`:\n\n)?```(\w+)\n(.*?)```", re.DOTALL)


def run_commands(text):
    said = io.StringIO()
    for command in re.split(r"\n(?=\S)", text.strip()):
        program, *arguments = shlex.split(command, comments=True)
        if program == "cd":
            os.chdir(*arguments)
            continue
        assert program == "assay"
        with redirect_stdout(said), redirect_stderr(said):
            code = invoke(arguments)
        assert code == command.endswith("# exits with 1"), said.getvalue()
    return said.getvalue()


def test_the_tutorial(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    checked = 0
    for file, language, text in BLOCK.findall(TUTORIAL.read_text()):
        if language == "sh":
            said = run_commands(text)
        elif language == "text":
            for line in text.splitlines():
                assert line.split() in [printed.split() for printed in said.splitlines()], said
            checked += 1
        elif language == "diff":
            old, new = (line[1:] for line in text.splitlines())
            assert old in Path(file).read_text()
            Path(file).write_text(Path(file).read_text().replace(old, new))
        else:
            Path(file).write_text(text)
    assert checked == 8
