"""Random tables in random dialects: whole, damaged, and delivered a few bytes at a time."""

import csv
import gzip
import io
import json
import random
from datetime import date, timedelta
from decimal import Decimal

import pytest

from assay.connectors.files import limits
from connectors.files.landing import Landing

SEEDS = range(20)
SCHEMA = "id INT, note STRING, day DATE, amount DECIMAL(12,2)"
NAMES = ["id", "note", "day", "amount"]
WORDS = ["café", "NA", "00501", "a,b", "x;y", "t\tu", "p|q", '"', 'say "hi"', "1\n2", "3\r\n", " "]
DAYS = ["%Y-%m-%d", "%d.%m.%Y", "%m/%d/%Y", "%d/%m/%Y", "%d %b %Y", "%Y/%m/%d"]


@pytest.fixture
def rng(request, monkeypatch):
    made = random.Random(request.getfixturevalue("seed"))
    monkeypatch.setattr(limits, "CHUNK_BYTES", made.choice([256, 1 << 20, 1 << 20]))
    monkeypatch.setattr(limits, "HEAD_BYTES", min(limits.HEAD_BYTES, limits.CHUNK_BYTES))
    return made


def table(rng, most=12, words=WORDS):
    def maybe(value):
        return value if rng.random() < 0.85 else None

    rows = [
        (
            number,
            maybe("".join(rng.choices(words, k=rng.randint(1, 3)))),
            maybe(date(2026, 1, 1) + timedelta(rng.randrange(365))),
            maybe(Decimal(rng.randint(-(10**8), 10**8)).scaleb(-2)),
        )
        for number in range(2, rng.randint(2, most))
    ]
    return [(1, "first", date(2026, 3, 14), Decimal("1.50")), *rows]  # it settles the spellings


def as_csv(rng, rows):
    order, days = rng.sample(range(4), 4), rng.choice(DAYS)
    marks = str.maketrans(",.", rng.choice([",.", ".,", " ,", "'."]))
    money, case = rng.choice(["{:f}", "{:,f}"]), rng.choice([str, str.upper, " {} ".format])
    out = io.StringIO()
    end = rng.choice(["\n", "\r\n", "\r"])
    dialect = {"delimiter": rng.choice(",;\t|"), "quoting": rng.choice([0, csv.QUOTE_ALL])}

    def write(cells):
        line = io.StringIO()
        csv.writer(line, **dialect).writerow(cells)
        out.write(line.getvalue().removesuffix("\r\n") + end)

    out.write(rng.choice(["", "", f"Daily sales{end}", f"Sales, all stores{end}{end}"]))
    write([case(NAMES[i]) if case is str.upper or i != order[-1] else NAMES[i] for i in order])
    for number, note, day, amount in rows:
        spelt = None if amount is None else money.format(amount).translate(marks)
        cells = [number, note, day and day.strftime(days), spelt]
        write([cells[i] for i in order])
        if rng.random() < 0.1:
            write([""] * rng.choice([0, 4]))
    return out.getvalue().removesuffix(rng.choice(["", end]))


def as_objects(rng, rows):
    """Each as JSON text, with the amount as a number."""
    gaps, only_ascii = rng.choice([(",", ":"), (", ", ": ")]), rng.random() < 0.3
    for number, note, day, amount in rows:
        record = {"id": number, "note": note, "day": day and str(day), "amount": amount and "@"}
        if rng.random() < 0.1:
            record = {key: value for key, value in reversed(record.items()) if value is not None}
        text = json.dumps(record, separators=gaps, ensure_ascii=only_ascii, default=float)
        yield text.replace('"@"', str(amount))


def as_json(rng, rows, layouts=4):
    objects = list(as_objects(rng, rows))
    return [
        "\n".join(objects),
        "\r\n".join(objects) + "\r\n",
        "[" + ",".join(objects) + "]",
        "[\n" + ",\n".join(each.replace("{", "{\n  ") for each in objects) + "\n]",
    ][rng.randrange(layouts)]


def encoded(rng, text):
    return text.encode(rng.choice(["utf-8", "utf-8", "utf-8-sig", "utf-16"]))


def reader(root, format_):
    return Landing(root, f"cloudFiles.{format_}", SCHEMA, header="true")


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize(("format_", "spell"), [("csv", as_csv), ("json", as_json)])
def test_a_table_reads_back_from_any_dialect(tmp_path, rng, seed, format_, spell):
    landing, expected = reader(tmp_path, format_), []
    for name in "abcd":
        rows = table(rng, rng.choice([5, 150]), rng.choice([WORDS, WORDS[:5]]))
        data = encoded(rng, spell(rng, rows))
        landing.write(name, gzip.compress(data) if rng.random() < 0.2 else data)
        expected += rows
    assert (landing.update().held, landing.malformed) == ({}, [])
    assert landing.rows() == expected


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("format_", ["csv", "json"])
def test_damage_to_some_records_costs_no_other(tmp_path, rng, seed, format_):
    rows = table(rng, rng.choice([8, 150]), WORDS[:3])
    if format_ == "json":
        head, lines = b"", [line.encode() for line in as_objects(rng, rows)]
    else:
        head = b"id,note,day,amount\n"
        lines = [",".join(str("" if v is None else v) for v in row).encode() for row in rows]
    damaged = rng.sample(range(len(lines)), min(len(lines), 3))
    for index in damaged:
        place = rng.randint(1, len(lines[index]) - 1)
        junk = rng.choice([b"", b"\0", b"\xff", b",", b"}", b"\\", b'x"'])
        lines[index] = lines[index][:place] + junk + lines[index][place + rng.choice([0, 1, 99]) :]
    landing = reader(tmp_path, format_).write("a", head + b"\n".join(lines), old=True)
    landing.write("b", head + b'{"id":7}' if format_ == "json" else head + b"7").update()
    *records, other = landing.records()
    assert other["id"] == 7
    if landing.held:
        assert not records
        return
    assert len(records) == len(rows)
    for index, record in enumerate(records):
        if index not in damaged:
            assert tuple(record.values()) == rows[index]
        elif isinstance(record, bytes):
            assert record == lines[index]


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("format_", ["csv", "json", "text"])
def test_a_file_lands_alike_however_its_writing_is_cut(tmp_path, rng, seed, format_):
    rows = table(rng)
    data = encoded(rng, as_json(rng, rows, layouts=2) if format_ == "json" else as_csv(rng, rows))
    whole, cut = (
        Landing(root, "text") if format_ == "text" else reader(root, format_)
        for root in (tmp_path / "whole", tmp_path / "cut")
    )
    places = sorted(rng.sample(range(1, len(data)), 5))
    for start, end in zip([0, *places], [*places, len(data)], strict=True):
        cut.append("a", data[start:end])
        (cut.age("a") if rng.random() < 0.3 else cut).update()
    assert cut.held == {}
    assert cut.records() == whole.write("a", data).update().records()


def any_value(rng, levels):
    kind = rng.randrange(5 if levels else 3)
    if kind == 3:
        return [any_value(rng, levels - 1) for _ in range(rng.randrange(3))]
    if kind == 4:
        return {rng.choice(["a", "b c", '"']): any_value(rng, levels - 1) for _ in range(2)}
    letters = rng.choices([*' ,:"\\/{}[]\né😀n', "\\u"], k=rng.randrange(4))
    return [rng.choice([None, True, 0, -1.5e300]), "".join(letters), "plain"][kind]


@pytest.mark.parametrize("seed", SEEDS)
def test_lines_of_one_shape_give_what_a_parser_gives(tmp_path, rng, seed):
    how = {"separators": rng.choice([(",", ":"), (", ", ": ")]), "ensure_ascii": seed % 2}
    keys, depths = ["a, b", "é", "{"], [rng.randrange(4) for _ in range(3)]
    records = [
        {key: any_value(rng, depth) for key, depth in zip(keys, depths, strict=True)}
        for _ in range(200)
    ]
    text = "".join(json.dumps(record, **how) + "\n" for record in records)

    def as_text(value):
        if value is None or isinstance(value, str):
            return value
        return json.dumps(value, separators=(",", ":"), ensure_ascii=False)

    landing = Landing(tmp_path, "cloudFiles.json").write("a", text).update()
    assert landing.rows(*keys) == [tuple(map(as_text, record.values())) for record in records]
