"""The requests that a small update makes of S3, on a long history beside a short one."""

import io
import sys
from contextlib import redirect_stderr, redirect_stdout
from statistics import mean

from assay.cli.main import invoke
from assay.storage.file_system import storage_path
from timing import HERE, report

ROUND = 16
"""Small files are merged about this often, so single updates differ."""
SHORT, LONG = ROUND, 8 * ROUND

PIPELINE = """
import dlt

@dlt.table
def bronze():
    return spark.readStream.schema("id int, sensor int").csv("landing")

@dlt.table
@dlt.expect_or_drop("known", "sensor > 0")
def silver():
    return spark.readStream.table("bronze").dropDuplicates(["id"])

@dlt.table
def gold():
    return spark.read.table("silver").groupBy("sensor").count()
"""


def update(project, number, *arguments):
    rows = (f"{100 * number + row},{row % 10}\n" for row in range(100))
    (project / "landing" / f"{number}.csv").write_text("".join(rows))
    with redirect_stdout(said := io.StringIO()), redirect_stderr(said):
        code = invoke(["-C", str(project), "run", *arguments])
    if code:
        sys.exit(said.getvalue())


def requests_after(history, project, server):
    """The history is made in a folder, which is quicker, and copied to a bucket."""
    lake, folder, counts = f"{server.new_bucket()}/lake", project / ".assay", []
    for file in (file for file in folder.rglob("*") if file.is_file()):
        storage_path(f"{lake}/{file.relative_to(folder)}").put(file.read_bytes())
    for number in range(history, history + ROUND):
        server.proxy.requests.clear()
        update(project, number, "--storage", lake)
        counts.append(len(server.proxy.requests))
    for number in range(history, history + ROUND):
        (project / "landing" / f"{number}.csv").unlink()
    print(f"after {history} updates: {mean(counts):.0f} requests, {min(counts)} to {max(counts)}")
    return mean(counts)


def main(scratch):
    sys.path.append(str(HERE.parent / "tests"))
    from object_stores import serving, why_unavailable

    if reason := why_unavailable("s3"):
        print(f"skipped: {reason}")
        return
    (scratch / "landing").mkdir()
    (scratch / "assay.yml").touch()
    (scratch / "pipeline.py").write_text(PIPELINE)
    with serving("s3") as server:
        means = []
        for start, history in ((0, SHORT), (SHORT, LONG)):
            for number in range(start, history):
                update(scratch, number)
            means.append(requests_after(history, scratch, server))
    report(f"requests after {LONG} updates, over {SHORT}", means[1] / means[0], at_most=1.1)
