"""A fleet's readings arrive each second, and `assay run --continuous` must keep up.

usage: python bench/continuous.py [--minutes 10] [--rate 1000000] [--only files|kafka]

A delivery's lag runs from when it is complete until the round that takes it to gold has reported.
The fleet, the broker and Assay share one machine.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from statistics import median
from typing import NamedTuple

import duckdb
import numpy as np

from assay.project.starter import write_example

ASSAY = [sys.executable, "-c", "from assay.cli.main import main; main()"]
TOPIC = "readings"
DEVICES = 10_000
# One reading in 100 repeats one that was sent shortly before.
READINGS = """
SELECT to_json({
    device_id: printf('dev-%05d', n % $devices),
    event_ts: strftime(make_timestamp($start + n // $devices * $period), '%Y-%m-%dT%H:%M:%S.%gZ'),
    temp_c: 55 + (n * 7919 % 2003) / 100,
    vibration_mm_s: 2 + (n * 104729 % 4001) / 1000,
    schema_version: '1.1'
})
FROM (SELECT if(i % 100 = 99, i - 7, i) AS n FROM range($first, $last) t(i))
"""
FROM_KAFKA = """
FIELDS = "device_id event_ts temp_c vibration_mm_s schema_version".split()


@dlt.table(table_properties={"quality": "bronze"})
def telemetry_bronze():
    reading = F.from_json(F.col("value").cast("string"), ", ".join(f"{f} STRING" for f in FIELDS))
    return (
        spark.readStream.format("kafka")
        .option("kafka.bootstrap.servers", "%s")
        .option("subscribe", "%s")
        .load()
        .select(reading.alias("reading"))
        .select("reading.*", F.current_timestamp().alias("_ingest_ts"))
    )


"""

Deliver = Callable[[list[str]], None]


class Round(NamedTuple):
    ended: float
    rows: int
    """All that have reached gold by now."""
    megabytes: float


@contextmanager
def through_files(project: Path) -> Iterator[Deliver]:
    def deliver(lines: list[str]) -> None:
        (project / "partial").write_text("\n".join(lines) + "\n")
        (project / "partial").rename(project / f"data/landing/{time.time_ns()}.json")

    yield deliver


@contextmanager
def through_kafka(project: Path) -> Iterator[Deliver]:
    from kafka_broker import Broker

    (project / "broker").mkdir()
    broker = Broker(project / "broker").start()
    try:
        broker.create(TOPIC, 2)
        head, _, *others = (project / "pipeline.py").read_text().split("@dlt.table")
        bronze = FROM_KAFKA % (broker.plain, TOPIC)
        (project / "pipeline.py").write_text("@dlt.table".join([head + bronze, *others]))
        producer = broker.producer()

        def deliver(lines: list[str]) -> None:
            for number, line in enumerate(lines):
                producer.produce(TOPIC, line, partition=number % 2)
            producer.flush()

        yield deliver
    finally:
        broker.kill()


def deliveries(each: int) -> Iterator[list[str]]:
    """A second's readings at a time."""
    fleet = {"devices": DEVICES, "start": time.time_ns() // 1000, "period": DEVICES * 10**6 // each}
    database = duckdb.connect(config={"threads": 1})
    for first in range(0, sys.maxsize, each):
        rows = database.execute(READINGS, {**fleet, "first": first, "last": first + each})
        yield [line for (line,) in rows.fetchall()]


def watch(process: subprocess.Popen[str], rounds: list[Round]) -> None:
    for line in process.stdout or ():
        ended, outcome = time.monotonic(), json.loads(line)
        if outcome["stopped"] or outcome["held"]:
            raise RuntimeError(line)
        # Silver and gold are published together.
        read = sum(t["rows_read"] for t in outcome["tables"] if "silver" in t["table_name"])
        size = subprocess.check_output(["ps", "-o", "rss=", "-p", str(process.pid)])
        rounds.append(Round(ended, read + (rounds[-1].rows if rounds else 0), int(size) / 1024))


def measure(project: Path, deliver: Deliver, seconds: int, each: int) -> dict[str, list[float]]:
    command = [*ASSAY, "-C", str(project), "run", "--continuous", "--format", "json"]
    rounds: list[Round] = []
    arrivals: list[float] = []
    coming = deliveries(each)
    with (project / "log").open("w") as log, ThreadPoolExecutor() as pool:
        process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=log, text=True)
        watcher = pool.submit(watch, process, rounds)

        def await_rows(rows: int) -> None:
            while not rounds or rounds[-1].rows < rows:
                if watcher.done():
                    raise RuntimeError(watcher.exception() or (project / "log").read_text())
                time.sleep(0.1)

        try:
            deliver(next(coming))  # start-up is not part of the lag
            await_rows(each)
            began = time.monotonic()
            for second, lines in zip(range(seconds), coming, strict=False):
                time.sleep(max(0, began + second - time.monotonic()))
                deliver(lines)
                arrivals.append(time.monotonic())
            await_rows(each * (seconds + 1))
        finally:
            process.terminate()
            process.wait()
    return figures(rounds[1:], arrivals, each)


def figures(rounds: list[Round], arrivals: list[float], each: int) -> dict[str, list[float]]:
    """A round costs more as gold's window fills, so only spans of 5 minutes can be compared."""
    taken_by = [next(r for r in rounds if r.rows >= each * (n + 2)) for n in range(len(arrivals))]
    lags = [one.ended - arrival for one, arrival in zip(taken_by, arrivals, strict=True)]
    return {
        "readings a minute": [60 * each * (len(arrivals) - 1) / (arrivals[-1] - arrivals[0])],
        "rounds": [len(rounds)],
        "99th percentile of lag, s": [float(np.percentile(lags, 99))],
        "median lag, each 5 minutes, s": medians(lags, 300),
        "median memory, each minute, MB": medians([one.megabytes for one in taken_by], 60),
    }


def medians(by_second: list[float], span: int) -> list[float]:
    return [median(by_second[start : start + span]) for start in range(0, len(by_second), span)]


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=10)
    parser.add_argument("--rate", type=int, default=1_000_000, help="readings a minute")
    parser.add_argument("--only", choices=["files", "kafka"])
    given = parser.parse_args(arguments or [])
    sys.path.append(str(Path(__file__).parents[1] / "tests"))
    from kafka_broker import why_unavailable

    for name, route in {"files": through_files, "kafka": through_kafka}.items():
        if given.only not in (None, name):
            continue
        if name == "kafka" and (reason := why_unavailable()):
            print(f"Continuous, from kafka: skipped, as {reason}")
            continue
        with tempfile.TemporaryDirectory() as folder:
            project = Path(folder)
            write_example(project, "telemetry")
            for sample in (project / "data/landing").iterdir():
                sample.unlink()
            with route(project) as deliver:
                found = measure(project, deliver, round(given.minutes * 60), given.rate // 60)
        print(f"Continuous, from {name}")
        for label, values in found.items():
            print(f"  {label:<32}", *(f"{value:,.1f}" for value in values))


if __name__ == "__main__":
    main(sys.argv[1:])
