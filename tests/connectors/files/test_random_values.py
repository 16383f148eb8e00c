"""Files whose types differ: a value that fits is stored exactly, and no other is lost."""

import base64
import json
import os
import random
from collections import Counter
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pytest
from pyspark.sql import types as T
from pyspark.sql.pandas.types import from_arrow_type

from assay.pipeline.tables.table_schema import evolved
from connectors.files import random_values as made
from connectors.files.landing import Landing

SEEDS = range(int(os.environ.get("ASSAY_SEEDS", "2")))
WRITERS = {"csv": made.as_csv, "json": made.as_json, "parquet": made.as_parquet}
TIMES = ("date", "local", "instant")
BITS = {T.ByteType(): 8, T.ShortType(): 16, T.IntegerType(): 32, T.LongType(): 64}
DECLARABLE = [kind for kind in made.MAKERS if "uint" not in str(kind)]


def is_same(value, got, format_):
    """Whether what was read back, from a column or from rescued JSON, is the value."""
    if isinstance(got, str) and format_ != "parquet":
        return got == value.text
    if value.sort == "number":
        # A double is both its bits and the digits that it prints as.
        mine = {value.meaning, Fraction(Decimal(value.text))}
        if (
            isinstance(value.stored, float)
            and float(np.float32(min(value.stored, 1e38))) == value.stored
        ):
            mine.add(Fraction(Decimal(str(np.float32(value.stored)))))
        theirs = {Fraction(got), Fraction(Decimal(str(got)))}
        return not isinstance(got, bool) and bool(mine & theirs)
    if value.sort in TIMES:
        return made.nanoseconds_of(got) == value.meaning
    if value.sort == "boolean":
        return got is value.meaning or got == value.text
    return (got.encode() if isinstance(got, str) else got) == value.meaning


def is_rescued(value, got, format_):
    if value.sort == "bytes" and format_ == "parquet":
        return base64.b64decode(got) == value.meaning
    return is_same(value, got, format_)


def fits(value, kind, format_):
    """Those that must be stored. It leaves open a few that could be, such as 2.0 in JSON."""
    if kind == T.StringType():
        return value.meaning != b"\xff\x00" or format_ != "parquet"
    if value.sort == "number":
        return _fits_number(value, kind, typed=format_ == "parquet")
    if value.sort in TIMES:
        zoned = value.sort == "instant" and format_ != "parquet"
        steps = {T.TimestampType(): 1000}
        steps |= {} if zoned else {T.TimestampNTZType(): 1000, T.DateType(): made.DAY}
        return kind in steps and value.meaning % steps[kind] == 0
    return kind == (T.BooleanType() if value.sort == "boolean" else T.BinaryType())


def _fits_number(value, kind, typed):
    number = Fraction(Decimal(value.text))
    if number != value.meaning and typed:
        return kind == T.DoubleType() or (kind == T.FloatType() and _is_single(value.meaning))
    if kind in BITS:
        whole = number.denominator == 1 and (typed or value.text.lstrip("-").isdigit())
        return whole and -(2 ** (BITS[kind] - 1)) <= number < 2 ** (BITS[kind] - 1)
    if isinstance(kind, T.DecimalType):
        scaled = number * 10**kind.scale
        return scaled.denominator == 1 and abs(scaled) < 10**kind.precision
    if kind == T.DoubleType():
        same = Fraction(Decimal(repr(float(number)))) == number
        return same and (abs(number) <= 2**53 or isinstance(value.stored, float))
    return kind == T.FloatType() and _is_single(number)


def _is_single(number):
    return abs(number) < 1e38 and Fraction(float(np.float32(float(number)))) == number


def leaf_type(kind):
    if isinstance(kind, T.StructType):
        return leaf_type(kind[0].dataType)
    inner = getattr(kind, "elementType", None) or getattr(kind, "valueType", None)
    return leaf_type(inner) if inner else kind


def declared(rng, steps):
    text = from_arrow_type(rng.choice(DECLARABLE), prefer_timestamp_ntz=True).simpleString()
    for step in reversed(steps):
        text = {"struct": "struct<f:{}>", "list": "array<{}>", "map": "map<string,{}>"}[
            step
        ].format(text)
    return text


def open_read(root, rng, format_, way, shapes):
    if way == "batch":
        return Landing(root, format_, streaming=False, header="true", inferSchema="true")
    if way == "declared":
        schema = ", ".join(f"{name} {declared(rng, steps)}" for name, steps in shapes.items())
        return Landing(root, format_, schema, rescuedDataColumn="_rescued_data")
    mode = {"widening": "addNewColumnsWithTypeWidening", "unrescued": "none"}.get(way)
    how = {"cloudFiles.schemaEvolutionMode": mode or "addNewColumns"}
    return Landing(root, f"cloudFiles.{format_}", inferColumnTypes="true", **how)


def random_file(rng, families, kept):
    """Its first column is never NULL, so that no row is blank."""
    columns = {}
    for name, family in families.items():
        kind = (
            kept.setdefault(name, rng.choice(family)) if rng.random() < 0.3 else rng.choice(family)
        )
        values = [made.MAKERS[kind](rng) for _ in range(4)]
        columns[name] = kind, [v if not columns or rng.random() < 0.9 else None for v in values]
    return columns


def check_file(landing, name, columns, shapes, format_, seen):
    kinds = {column: leaf_type(landing.schema[column].dataType) for column in columns}
    rows = list(zip(*(values for _, values in columns.values()), strict=True))
    if f"/landing/{name}" in landing.held:
        assert "does not fit" in landing.held[f"/landing/{name}"]
        assert not all(
            v is None or fits(v, k, format_)
            for r in rows
            for v, k in zip(r, kinds.values(), strict=True)
        )
        seen["held"] += 1
        return
    for row, record in zip(rows, sorted(landing.landed[f"/landing/{name}"].items()), strict=True):
        given = dict(zip(columns, row, strict=True))
        check_record(record[1], given, kinds, shapes, format_, seen)


def check_record(record, given, kinds, shapes, format_, seen):
    misfits = [c for c, value in given.items() if value and not fits(value, kinds[c], format_)]
    if isinstance(record, bytes):
        assert misfits
        assert all(given[c].text.encode() in record for c in misfits if given[c].text.isascii())
        seen["quarantined"] += 1
        return
    rescued = json.loads(record.get("_rescued_data") or "{}", parse_float=Decimal)
    for column, value in given.items():
        got, aside = (
            made.unwrapped(each.get(column), shapes[column]) for each in (record, rescued)
        )
        about = column, value, kinds[column], got, aside
        if value is None:
            assert (got, aside) == (None, None), about
        elif got is None:
            assert column in misfits, about
            assert aside is not None and is_rescued(value, aside, format_), about
            seen["rescued"] += 1
        else:
            assert aside is None and is_same(value, got, format_), about
            seen["stored"] += 1


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize(
    ("format_", "way"),
    [
        *((f, way) for f in WRITERS for way in ("stream", "widening", "unrescued", "batch")),
        ("parquet", "declared"),
    ],
)
def test_a_value_is_stored_exactly_or_set_apart(tmp_path, format_, way, seed):
    rng = random.Random(f"{format_} {way} {seed}")
    nestings = {"csv": [], "json": ["struct", "list"], "parquet": ["struct", "list", "map"]}[
        format_
    ]
    # Without a rescue column one misfit takes its whole record, so these have few columns.
    names = [f"c{index}" for index in range(2 if way in ("unrescued", "batch") else 20)]
    shapes = {name: rng.choices(nestings, k=rng.randrange(4)) if nestings else [] for name in names}
    every = list(made.MAKERS)
    families = {name: rng.choice([every, every[:12], every[:12], every[15:]]) for name in names}
    landing, kept, seen = open_read(tmp_path, rng, format_, way, shapes), {}, Counter()
    arrivals = (
        [["a", "b", "c"]] if way == "batch" else [["a", "b"][: 1 + seed % 2], ["c"], ["d", "e"]]
    )
    for arrival in arrivals:
        files = {name: random_file(rng, families, kept) for name in arrival}
        for name, columns in files.items():
            landing.write(name, WRITERS[format_](columns, shapes))
        before = landing.schema
        landing.update()
        if before:  # a table can follow the read
            assert evolved(before, landing.schema).simpleString() == landing.schema.simpleString()
            assert way == "widening" or before == landing.schema
        for name, columns in files.items():
            check_file(landing, name, columns, shapes, format_, seen)
    assert seen["stored"] or seen["held"]
    if way == "batch" and format_ != "parquet":  # text is inferred as a type that holds it all
        assert set(seen) == {"stored"}
