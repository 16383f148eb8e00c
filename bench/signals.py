"""How well the control charts find faults, and what they cost.

usage: python bench/signals.py [--seeds 20] [--devices 10000] [--days 3] [--readings 5000000]

Detection is measured on sums drawn from their exact distributions, as days of readings from
10,000 devices would not fit a benchmark. The cost is measured on real updates.
"""

import argparse
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter, time
from unittest.mock import patch

import duckdb
import numpy as np
import pyarrow as pa

from assay.monitoring.charts.detector import Detector
from assay.monitoring.charts.records import DAY, Subject
from assay.monitoring.charts.signals import active_signals
from assay.planner.request import Selection
from assay.project.project import open_project
from assay.runner import publish, run
from timing import new_project, report

WIDTH = 900
A_PERIOD = 150  # readings of one device, 6 seconds apart
SUBJECT = Subject(time="ts", key=("device",), rules=("in_range",), columns=("temp", "vibration"))
RATE_FAULT, UNIT_FAULT = ("rate", "in_range", "dev-00007"), ("level", "vibration", "dev-00011")

READINGS = """
SELECT printf('dev-%05d', i % $devices) AS device_id,
    strftime(make_timestamp(1000000 * ($start + 6 * (i // $devices))), '%Y-%m-%dT%H:%M:%SZ')
        AS event_ts,
    CASE WHEN hash(i, 1) % 10000 = 0 THEN 180 ELSE 55 + hash(i, 2) % 2000 / 100 END AS temp_c,
    2 + hash(i, 3) % 4000 / 1000 AS vibration_mm_s,
    CASE WHEN hash(i, 4) % 100 = 0 THEN '1.0' ELSE '1.1' END AS schema_version
FROM (SELECT CASE WHEN n % 100 = 99 THEN n - 7 ELSE n END AS i FROM range($first, $last) t(n))
"""
WITH_FAULTS = f"""
SELECT device_id, event_ts, schema_version,
    CASE WHEN faulty AND device_id = 'dev-00007' AND hash(event_ts) % 25 = 0 THEN 180
        ELSE temp_c + 8 * cycle END AS temp_c,
    (vibration_mm_s + cycle / 2) / CASE WHEN faulty AND device_id = 'dev-00011' THEN 25.4 ELSE 1 END
        AS vibration_mm_s
FROM (
    SELECT *, epoch(event_ts::TIMESTAMP) - $start AS second, second >= {DAY} AS faulty,
        sin(2 * pi() * second / {DAY}) AS cycle
    FROM ({READINGS})
)
"""


@dataclass
class TrialResult:
    minutes: dict[tuple, float] = field(default_factory=dict)
    """From the start of each fault to the end of the readings that showed it."""
    false_signals: set[tuple] = field(default_factory=set)


def fleet(seed: int, devices: int, periods: int, onset: float) -> Iterator[dict[str, np.ndarray]]:
    """Devices differ in their levels, their rates and the hours of their daily cycles."""
    chance = np.random.default_rng(seed)
    phase = chance.uniform(0, 2 * np.pi, devices) * (seed % 2)  # odd seeds span all time zones
    temp, vibration = chance.normal(65, 4, devices), chance.uniform(3, 5, devices)
    usual_rate = 0.0001 * chance.gamma(4, 1 / 4, devices)
    for period in range(periods):
        cycle = np.sin(2 * np.pi * period * WIDTH / DAY + phase)
        rows = chance.binomial(A_PERIOD, 0.97 + 0.02 * cycle).astype(float)
        faulty = np.clip(period + 1 - onset, 0, 1)
        rate = usual_rate * (1 + 0.5 * cycle)
        rate[7] += faulty * (0.04 - rate[7])
        broken = chance.binomial(rows.astype(int), rate).astype(float)
        drift = chance.normal(0, 0.3, devices)
        heat = moments(chance, rows - broken, temp + 8 * cycle + drift, 2)
        converted = np.where(np.arange(devices) == 11, np.round(faulty * rows), 0)
        level = vibration + 0.5 * cycle
        shaking = moments(chance, rows - converted, level, 0.3)
        shaking += moments(chance, converted, level / 25.4, 0.3 / 25.4)
        sums = [rows, broken, rows, heat[0] + 180 * broken, heat[1] + 180**2 * broken]
        sums += [rows, *shaking]
        yield {n: np.append(s.sum(), s) for n, s in zip(SUBJECT.sums(), sums, strict=True)}


def moments(chance, count, mean, deviation):
    """The sum and the sum of squares of so many normal readings."""
    found = mean + deviation * chance.normal(size=len(count)) / np.sqrt(np.maximum(count, 1))
    spread = deviation**2 * chance.chisquare(np.maximum(count - 1, 1e-9))
    return np.array([count * found, count * found**2 + spread])


def test(seed: int, devices: int, days: int) -> TrialResult:
    """Both faults begin at a random moment of the last day's first 20 hours."""
    periods = days * DAY // WIDTH
    onset = periods - DAY / WIDTH + np.random.default_rng(seed).uniform(0, 80)
    names = pa.chunked_array([[f"dev-{number:05d}" for number in range(devices)]])
    detector, result = Detector.blank(SUBJECT, WIDTH).with_keys(names), TrialResult()
    for period, sums in enumerate(fleet(seed, devices, periods, onset)):
        detector = detector.after(period * WIDTH, sums)
        for signal in detector.signals():
            if signal.identity in (RATE_FAULT, UNIT_FAULT) and period + 1 > onset:
                result.minutes.setdefault(signal.identity, (period + 1 - onset) * WIDTH / 60)
            # Readings of 180 degrees do raise that device's mean.
            elif signal.key != RATE_FAULT[2] or period + 1 <= onset:
                result.false_signals.add((*signal.identity, signal.since))
    return result


def detection(seeds: int, devices: int, days: int) -> None:
    trials = [test(seed, devices, days) for seed in range(seeds)]
    print(f"{devices:,} devices, {days} days, {seeds} seeds")
    for label, fault in (("0.01% to 4%", RATE_FAULT), ("other units", UNIT_FAULT)):
        minutes = [one.minutes.get(fault, np.inf) for one in trials]
        print(
            f"  {label}: named within an hour in {sum(m <= 60 for m in minutes)} of {seeds}; "
            f"median {np.median(minutes):.0f} min, longest {max(minutes):.0f} min"
        )
    counts = [len(one.false_signals) for one in trials]
    print(
        f"  false signals a day: mean {np.mean(counts) / days:.3f}, most {max(counts) / days:.2f}"
    )


def deliver(project: Path, first: int, last: int, devices: int, query: str = READINGS) -> None:
    start = (int(time()) // DAY - 2) * DAY
    (project / "data" / "landing").mkdir(parents=True, exist_ok=True)
    for at in range(first, last, 100_000):
        file = project / "data" / "landing" / f"readings-{at:012d}.json"
        values = {"first": at, "last": min(at + 100_000, last), "devices": devices, "start": start}
        duckdb.execute(f"COPY ({query}) TO '{file}' (FORMAT json)", values)


def timed_update(project: Path) -> tuple[float, float]:
    """The seconds of one update, without the start of the process, and those of its charts."""
    spent, update_charts = [], publish.update_charts

    def timed(*arguments):
        started = perf_counter()
        mentions = update_charts(*arguments)
        spent.append(perf_counter() - started)
        return mentions

    with patch.object(publish, "update_charts", timed):
        outcome = run.run_update(open_project(project), Selection())
    if outcome.stopped:
        sys.exit(str(outcome.stopped[0].error))
    return outcome.seconds, sum(spent)


def end_to_end(devices: int) -> None:
    """A smaller fleet through real updates: a healthy day, and then an hour with both faults."""
    an_hour = devices * 600
    with TemporaryDirectory() as folder:
        project = new_project(Path(folder) / "fleet", "telemetry")
        for label, first, last in (("a healthy day", 0, 24), ("a faulty hour", 24, 25)):
            deliver(project, first * an_hour, last * an_hour, devices, WITH_FAULTS)
            timed_update(project)
            found = [signal.sentence() for _, signal in active_signals(open_project(project))]
            print(
                f"{devices} devices end to end, after {label}:", *found or ["no signal"], sep="\n  "
            )


def cost(readings: int, devices: int) -> None:
    """A backlog, and then updates of two sizes."""
    with TemporaryDirectory() as folder:
        project, done = new_project(Path(folder) / "fleet", "telemetry"), 0
        for size, updates in ((readings, 1), (readings // 10, 4), (readings // 200, 25)):
            times = []
            for _ in range(updates):
                deliver(project, done, done + size, devices)
                times.append(timed_update(project))
                done += size
            whole, charts = np.sum(times, axis=0)
            what = f"the charts' share of {updates} x {size:,} readings ({whole:.1f} s)"
            report(what, charts / whole, at_most=0.1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in (("seeds", 20), ("devices", 10_000), ("days", 3), ("readings", 5_000_000)):
        parser.add_argument(f"--{name}", type=int, default=default)
    given = parser.parse_args()
    if given.seeds:
        detection(given.seeds, given.devices, given.days)
    if given.readings:
        end_to_end(given.devices // 100)
        cost(given.readings, given.devices)


if __name__ == "__main__":
    main()
