"""The names of time zones are those that Spark prints and parses. ASSAY_RECORD=1 writes them."""

import os
from pathlib import Path

import pytest

from assay.engine.spark_compat import rowwise
from differential.answers import SparksAnswers
from differential.oracle import oracle  # noqa: F401

RECORD = Path(rowwise.__file__).with_name("zone_names.txt")
HEADER = """# Written by tests/differential/test_zone_names.py. A line has long and short names for
# standard, summer and either time; the zone that each is read as; and the zones that have them.
"""
QUERY = """
java = spark._jvm.java
US = java.util.Locale.US
readers = [java.time.format.DateTimeFormatter.ofPattern(it, US) for it in ("zzzz", "z")]
regions = set(java.time.ZoneId.getAvailableZoneIds().toString()[1:-1].split(", "))
zones = {}
for row in java.text.DateFormatSymbols(US).getZoneStrings():
    zone, *names = [row[at] for at in range(7)]
    if zone in regions:
        zones.setdefault(tuple(names), []).append(zone)
def meant(at, name):
    try:
        return getattr(java.time.ZoneId, "from")(readers[at % 2].parse(name)).getId()
    except Exception:
        return ""
parsed = {names: [meant(*it) for it in enumerate(names)] for names in zones}
lines = [";".join(map("|".join, (it, parsed[it], sorted(zones[it])))) for it in zones]
spark.createDataFrame([(line,) for line in lines], "line string")
"""


@pytest.mark.spark
def test_the_names_of_zones_are_sparks(oracle, tmp_path):  # noqa: F811
    lines = sorted(line for (line,) in SparksAnswers(oracle, tmp_path).to_query(QUERY)["rows"])
    if os.environ.get("ASSAY_RECORD"):
        RECORD.write_text(HEADER + "\n".join(lines) + "\n", encoding="utf-8")
    assert RECORD.read_text(encoding="utf-8").splitlines()[2:] == lines
