import gzip
import json

import pytest

from assay.connectors.files import limits
from connectors.files.landing import Landing

WIDE = [f"c{n}" for n in range(limits.COLUMNS + 1)]
LONG = "x" * 300_000
CASES = {
    "deep line": ("json", '{"a":' * 101 + "1" + "}" * 101, "nested deeper"),
    "very deep line": ("json", "[" * 50_000, "nested deeper"),
    "deep document": ("json", "{\n" + '"a":{\n' * 5000, "nested deeper"),
    "wide object": ("json", json.dumps(dict.fromkeys(WIDE, 1)), "more columns"),
    "wide header": ("csv", ",".join(WIDE) + "\n1\n", "more columns"),
    "long line": ("json", f'{{"a":1}}\n{{"a":"{LONG}"}}\n', "MiB"),
    "long document": ("json", f'[\n{{"a":"{LONG}"}}\n]', "MiB"),
    "long field": ("csv", f"a\n{LONG}\n", "MiB"),
    "open quote": ("csv", 'a\n"' + "x\n" * 150_000, "MiB"),
    "long text": ("text", LONG, "MiB"),
}


@pytest.mark.parametrize("case", CASES)
def test_a_file_past_a_limit_is_held_alone(tmp_path, monkeypatch, case):
    monkeypatch.setattr(limits, "CHUNK_BYTES", 1 << 16)
    monkeypatch.setattr(limits, "RECORD_BYTES", 200_000)
    format_, content, says = CASES[case]
    landing = Landing(tmp_path, f"cloudFiles.{format_}").write(
        "bad", gzip.compress(content.encode())
    )
    landing.write("good", {"json": '{"a":1}\n', "csv": "a\n1\n", "text": "1\n"}[format_]).update()
    assert says in landing.cause
    assert landing.rows() == [("1",)]


def test_the_deepest_record_lands(tmp_path):
    line = '{"a":' * limits.DEPTH + "1" + "}" * limits.DEPTH
    landing = Landing(tmp_path, "json").write("a", line).update()
    assert len(landing.rows()) == 1
    assert landing.types.count("struct") < 20


def test_an_array_may_be_longer_than_a_record(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "CHUNK_BYTES", 1 << 16)
    monkeypatch.setattr(limits, "RECORD_BYTES", 1 << 16)
    records = [{"n": n, "s": "é" * 200} for n in range(1000)]
    landing = Landing(tmp_path, "json").write("a", json.dumps(records, ensure_ascii=False))
    assert landing.update().records() == records
