import pytest

from assay.runner.sinks import sender
from assay.storage.file_system import storage_path
from storage.small_lake import ON_S3, RAW, SmallLake

# Azurite cannot list from a given name on, which delta-rs asks for as it commits.
pytestmark = [pytest.mark.stores, ON_S3]

SINK = """
    dlt.create_sink("out", "delta", {"path": "/out/t"})

    @dlt.append_flow(target="out")
    def to_out():
        return dlt.read_stream("raw")
"""


def test_a_delta_sink_in_a_bucket_gets_each_row_once(box, bucket, monkeypatch):
    others = SmallLake(box, bucket)
    box.write("assay.yml", f"paths: {{/landing: landing, /out: '{others.url}'}}")
    box.pipeline(RAW, SINK)
    box.land("1.csv", "1,a,1.5")

    storage_path(f"{others.url}/t/notes.txt").put(b"")
    assert "is not a Delta table" in box.run(code=1).said
    storage_path(f"{others.url}/t/notes.txt").delete()

    with monkeypatch.context() as patched:
        patched.setattr(sender, "save_progress", lambda *arguments: None)
        box.run()
    box.land("2.csv", "2,b,2.5")
    box.run()
    assert others.seen_by_others("t") == [1, 2]
