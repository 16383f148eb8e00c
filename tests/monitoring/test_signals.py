import subprocess
import sys

import pyarrow.parquet as pq

from assay.flows.append import stream
from assay.flows.landing import source_read
from assay.monitoring.charts import backlog
from sandbox import Sandbox, landing_table

START = 1_767_225_600  # 2026-01-01


def flagged(box):
    return {(s["table"], s["measure"], s["key"]) for s in box.json("signals")}


def test_the_telemetry_example_shows_both_faults(tmp_path):
    box = Sandbox.example(tmp_path, "telemetry")

    def deliver(fault):
        subprocess.run([sys.executable, box.root / "simulate.py", fault], check=True)
        return box.run().said

    assert "signal" not in box.run().said.replace(str(tmp_path), "")
    assert "for compressor-04, the share of rows that break temp_in_range" in deliver("overheating")
    (signal,) = box.json("signals")
    assert (signal["key"], signal["value"], signal["since"][11:16]) == (
        "compressor-04",
        0.04,
        "03:00",
    )
    assert "for compressor-05, the mean of vibration_mm_s" in deliver("other-units")
    assert ("telemetry_silver", "vibration_mm_s", "compressor-05") in flagged(box)


def land(box, name, minutes, devices="abc", value=lambda device, minute: 20 + minute % 3):
    box.land(
        name, *(f"{d}-device,{START + 60 * m},{value(d, m)}" for m in minutes for d in devices)
    )


def fleet(box, settings=""):
    box.write("assay.yml", f"paths: {{/landing: landing}}\n{settings}")
    box.pipeline(
        landing_table("device STRING, second LONG, value INT"),
        """
        @dlt.table
        @dlt.expect_or_drop("has_value", "value IS NOT NULL")
        @assay.unique("device", "time")
        def readings():
            time = F.timestamp_seconds("second").alias("time")
            return dlt.read_stream("raw").select("device", time, "value")
        """,
    )


def test_signals_follow_the_rows_through_restore_maintain_and_erase(box):
    fleet(box)
    land(box, "1.csv", range(300), "ab")
    box.run()
    land(box, "2.csv", range(360), "c", lambda _, minute: 20 if minute < 330 else "")
    land(box, "3.csv", range(300, 360), "ab")
    box.run()
    broken = {("readings", "has_value", "c-device")}
    assert flagged(box) == broken, "a device's history that comes late is judged too"

    box.assay("restore", "--update", 1)
    assert not flagged(box)
    box.run()
    box.assay("maintain")
    assert flagged(box) == broken

    box.assay("erase", "raw", "--where", "device = 'c-device'", "--yes")
    assert not flagged(box)
    charts = [file for file in box.root.glob(".assay/**/chart-*/*") if "readings" in str(file)]
    assert not any("c-device" in str(pq.read_table(f).to_pylist()) for f in charts)
    assert not any(b"c-device" in file.read_bytes() for file in charts)


def test_a_backlog_is_evaluated_slice_by_slice(box, monkeypatch):
    for module in (source_read, stream, backlog):
        monkeypatch.setattr(module, "SLICE_FILES" if module is source_read else "SLICE_ROWS", 1)
    fleet(box)
    land(box, "1.csv", range(200))
    land(
        box,
        "2.csv",
        range(200, 360),
        "abc",
        lambda d, m: "" if d == "c" and m >= 330 else 20 + m % 3,
    )
    box.run()
    assert flagged(box) == {("readings", "has_value", "c-device")}


def test_a_signal_can_stop_a_publish(box):
    fleet(box, "signals: {tables: {readings: {stop: true, columns: valeu}}}")
    land(box, "1.csv", range(300))
    assert "Did you mean `value`?" in box.run(code=1).said
    fleet(box, "signals: {tables: {readings: {stop: true}}}")
    box.run()
    land(box, "2.csv", range(300, 330), value=lambda device, _: 68 if device == "b" else 21)
    assert "for b-device, the mean of value went from 21 to 68" in box.run(code=1).said
    assert box.table("readings")["rows"] == 900
