import json
from datetime import date, datetime, timezone
from decimal import Decimal

import pytest

from connectors.files.landing import Landing

RECORDS = [{"k": "é, b", "n": 1, "o": {"p": [1.5, None]}}, {"k": None, "n": -2, "o": {}}]
LINES = "".join(json.dumps(record) + "\n" for record in RECORDS)


def land(root, content, schema=None, reader="cloudFiles.json", **options):
    return Landing(root, reader, schema, **options).write("a.json", content, old=True).update()


def rescued(landing):
    found = [json.loads(text or "{}") for text in landing.column("_rescued_data")]
    return [{k: v for k, v in each.items() if k != "_file_path"} for each in found]


@pytest.mark.parametrize(
    "content",
    [
        LINES.rstrip(),
        "\ufeff\n" + LINES.replace("\n", "\r\n \r\n"),
        LINES.replace("\n", "\r"),
        LINES.replace("\n", ""),
        LINES.replace("\n", ",\n"),
        LINES.replace('"', "'"),
        LINES.encode("utf-16"),
        json.dumps(RECORDS),
        json.dumps(RECORDS, indent=2),
        json.dumps(RECORDS, indent=0),
        json.dumps(RECORDS, indent=2).replace('"', "'"),
        json.dumps(RECORDS, indent="\t", ensure_ascii=False).encode("utf-16"),
        "[\n" + ",\n".join(LINES.splitlines()) + "\n]",
        "[" + ",\n".join(LINES.splitlines()) + "]",
        "".join(json.dumps([record]) + "\n" for record in RECORDS),
        "\n".join(json.dumps(record, indent=2) for record in RECORDS),
    ],
)
def test_each_way_of_writing_gives_the_same_rows(tmp_path, content):
    landing = land(tmp_path, content)
    assert landing.rows() == [("é, b", "1", '{"p":[1.5,null]}'), (None, "-2", "{}")]
    assert not landing.malformed


@pytest.mark.parametrize("copies", [1, 100])
def test_numbers_keep_their_digits(tmp_path, copies):
    line = '{"a":1.50,"b":123456789012345678901234567890,"c":12345678901234567.89,"d":1e3}\n'
    spelt = ("1.50", "123456789012345678901234567890", "12345678901234567.89", "1e3")
    assert land(tmp_path, line * copies).rows() == [spelt] * copies
    typed = land(tmp_path, line * copies, inferColumnTypes="true", schemaHints="c DECIMAL(20,2)")
    assert typed.rows()[0] == (1.5, Decimal(spelt[1]), Decimal(spelt[2]), 1000.0)


@pytest.mark.parametrize("copies", [1, 100])
@pytest.mark.parametrize(
    "bad",
    [b'{"k": "b", "n":', b"{", b"7", b"null", b"[INFO] up", b'{"k":01}', b'{"k":"a"} x', b"\0\0",
     b'{"k":"\\ud800"}', b'{"k":"a\tb"}', b'{"k":"\xff"}'],
)  # fmt: skip
def test_a_broken_line_is_kept_as_it_came(tmp_path, bad, copies):
    good = '{"k":"é"}\n'.encode() * copies
    landing = land(tmp_path, bad + b"\r\n" + good + b"\n" + bad + b"\n" + good)
    assert landing.malformed == [(1, bad), (copies + 2, bad)]
    assert landing.column("k") == ["é"] * 2 * copies


@pytest.mark.parametrize(
    "content",
    [
        json.dumps(RECORDS)[:-9],
        json.dumps(RECORDS, indent=1)[:-2],
        json.dumps(RECORDS[0], indent=1).replace(":", "", 1),
        "Export\n" + json.dumps(RECORDS, indent=1),
        "[\n" + ",\n".join(LINES.splitlines()),
    ],
)
def test_a_broken_document_is_held(tmp_path, content):
    assert "at line" in land(tmp_path, content, "k STRING").cause


def test_multi_line_off_wins(tmp_path):
    assert len(land(tmp_path, '{\n"k": 1\n}\n', "k INT", multiLine="false").malformed) == 3


def test_comments_and_bare_names_need_their_options(tmp_path):
    content = '// made today\n[\n  {k: "a//b", /* old */\n  n: 1}\n]'
    options = {"allowComments": "true", "allowUnquotedFieldNames": "true"}
    assert land(tmp_path, content, **options).rows() == [("a//b", "1")]
    assert land(tmp_path, content, "k STRING").held


def test_files_may_take_the_liberties_that_from_json_allows(tmp_path):
    content = '{"k": "it\\\'s", "n": +INF}\n'
    assert land(tmp_path, content, "k STRING, n DOUBLE").rows() == [("it's", float("inf"))]


def test_a_mistyped_field_spares_its_neighbours(tmp_path):
    hints = "n INT, o STRUCT<a: INT, b: STRING>, l ARRAY<INT>, m MAP<STRING, BOOLEAN>"
    records = [
        {"n": "1", "o": {"a": [2], "b": 3, "c": 4}, "l": [5, "x"], "m": {"p": True, "q": 6}},
        {"n": 7, "o": "flat", "l": {}, "m": None, "N": 8},
    ]
    landing = land(tmp_path, json.dumps(records), schemaHints=hints)
    assert landing.rows("n", "o", "l", "m") == [
        (None, {"a": None, "b": "3"}, [5, None], [("p", True), ("q", None)]),
        (7, None, None, None),
    ]
    assert rescued(landing) == [
        {"n": "1", "o": {"a": [2], "c": 4}, "l": [5, "x"], "m": {"p": True, "q": 6}},
        {"o": "flat", "l": {}, "N": 8},
    ]


def test_a_misfit_with_no_rescue_column_is_quarantined(tmp_path):
    landing = land(tmp_path, '{"n":1,"other":2}\n{"n":1.5}\n', "n INT")
    assert (landing.rows(), landing.malformed) == ([(1,)], [(2, b'{"n":1.5}')])


def test_values_are_read_as_spark_reads_them(tmp_path):
    content = '{"d":"2026-03-14","t":86400,"x":"NaN","m":"1.255","b":"aGk=","s":true}'
    schema = "d DATE, t TIMESTAMP, x DOUBLE, m DECIMAL(5,2), b BINARY, s STRING"
    ((day, time, nan, *rest),) = land(tmp_path, content, schema).rows()
    assert (day, time) == (date(2026, 3, 14), datetime(1970, 1, 2, tzinfo=timezone.utc))
    assert (str(nan), rest) == ("nan", [Decimal("1.26"), b"hi", "true"])


def test_a_corrupt_record_column_keeps_the_line(tmp_path):
    content = '{"n":1}\n{"n":\n'
    expected = [(1, None), (None, '{"n":')]
    named = land(tmp_path, content, "n INT, bad STRING", columnNameOfCorruptRecord="bad")
    assert named.rows() == expected
    inferred = land(tmp_path, content, reader="json", mode="PERMISSIVE")
    assert inferred.rows("n", "_corrupt_record") == expected


def test_keys_in_another_case(tmp_path):
    content = '{"id":1}\n{"ID":2}\n'
    assert rescued(land(tmp_path, content)) == [{}, {"ID": 2}]
    assert land(tmp_path, content, readerCaseSensitive="false").column("id") == ["1", "2"]
    assert land(tmp_path, content, reader="json").column("id") == [1, 2]


def test_a_whole_array_with_no_line_end_does_not_wait(tmp_path):
    landing = Landing(tmp_path, "cloudFiles.json", "id INT")
    landing.write("a.json", '[{"id":1},null,{"id":2}]').update()
    assert (landing.rows(), landing.malformed) == ([(1,), (2,)], [(2, b"null")])
