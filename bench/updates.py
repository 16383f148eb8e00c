"""The 2,000th small update beside the 20th, in one warm process."""

import json
import os
import time
from datetime import datetime, timedelta, timezone

from assay.planner.request import Selection
from assay.project.project import open_project
from assay.runner import run
from timing import median, new_project, report

UPDATES = int(os.environ.get("UPDATES", "2000"))
AROUND = 9


def main(scratch):
    project = open_project(new_project(scratch / "fleet", "telemetry"))
    landing = project.root / "data" / "landing"
    landing.mkdir(parents=True)
    start = datetime.now(timezone.utc) - timedelta(days=1)
    seconds = []
    for update in range(UPDATES + AROUND):
        moment = f"{start + timedelta(seconds=6 * update):%Y-%m-%dT%H:%M:%SZ}"
        values = {"event_ts": moment, "temp_c": 60, "vibration_mm_s": 4, "schema_version": "1.0"}
        lines = (json.dumps({"device_id": f"dev-{n}", **values}) + "\n" for n in range(100))
        (landing / f"{update:05d}.json").write_text("".join(lines))
        started = time.perf_counter()
        if run.run_update(project, Selection()).exit_code:
            raise SystemExit(f"Update {update + 1} failed")
        seconds.append(time.perf_counter() - started)
    early, late = (median(seconds[n - AROUND - 1 : n + AROUND]) for n in (20, UPDATES))
    print(f"Around the 20th update: {early:.2f} s. Around the {UPDATES:,}th: {late:.2f} s")
    report(f"the {UPDATES:,}th update against the 20th", late / early, at_most=1.5)
