"""Each way to write gives what Spark with Delta Lake gave. test_on_spark.py records that."""

import json

from scripts.scenarios import ANSWERS, SCRIPTS


def test_writes_behave_as_on_spark(box):
    box.write("assay.yml", f"paths: {{'{box.root}/lake': lake}}")
    box.assay("exec", SCRIPTS / "semantics.py", "notes.json", box.root / "lake")
    assert json.loads((box.root / "notes.json").read_text()) == json.loads(ANSWERS.read_text())
