"""The scripts give the same tables here as on real Spark with Delta Lake."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from delta_jars import delta_jars
from scripts.scenarios import ANSWERS, SCRIPTS, prepare, steps

pytestmark = pytest.mark.spark


def on_spark(folder, commands):
    home = os.environ.get("ASSAY_SPARK_ENV", Path(__file__).parents[2] / ".venv-spark")
    python = Path(home).absolute() / "bin" / "python"
    if not python.exists() or not shutil.which("java"):
        pytest.skip(f"needs Java, and full PySpark with delta-spark in {home}")
    inherited = {k: v for k, v in os.environ.items() if not k.startswith(("SPARK_", "PYTHON"))}
    own = {"SPARK_LOCAL_IP": "127.0.0.1", "PYSPARK_PYTHON": str(python), "TZ": "UTC"}
    jars = ",".join(map(str, delta_jars()))
    command = [python, "-B", Path(__file__).with_name("on_spark.py"), jars, json.dumps(commands)]
    done = subprocess.run(command, cwd=folder, env=inherited | own, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-3000:]


def test_the_recorded_answers_are_sparks(tmp_path):
    notes = tmp_path / "notes.json"
    on_spark(tmp_path, [[str(SCRIPTS / "semantics.py"), str(notes), str(tmp_path / "lake")]])
    if os.environ.get("ASSAY_RECORD"):
        shutil.copy(notes, ANSWERS)
    assert json.loads(notes.read_text()) == json.loads(ANSWERS.read_text())


def test_the_scenarios_give_the_same_tables(box, tmp_path_factory):
    theirs = tmp_path_factory.mktemp("spark")
    prepare(theirs)
    on_spark(theirs, steps(theirs))
    prepare(box.root)
    for command in steps(box.root):
        box.assay("exec", *command)
    ours, sparks = (json.loads((root / "tables.json").read_text()) for root in (box.root, theirs))
    assert all(len(lines) > 1 for lines in sparks.values())
    assert ours == sparks
