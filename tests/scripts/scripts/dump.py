"""Writes the columns and rows of tables to a JSON file, but for those that the run stamps."""

import json
import sys
from pathlib import Path

STAMPS = ("_ingested_at", "_source_file", "_processed_at", "_loaded_at", "created_on")

found = {}
for name in sys.argv[2:]:
    rows = spark.read.format("delta").load(name) if "/" in name else spark.table(name)
    values = sorted(map(repr, map(tuple, rows.drop(*STAMPS).collect())))
    found[name.rpartition("lake/")[2]] = [rows.schema.simpleString(), *values]
Path(sys.argv[1]).write_text(json.dumps(found))
