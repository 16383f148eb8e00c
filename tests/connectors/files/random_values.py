"""Random values of every type, what each means, and how each format writes it."""

import base64
import io
import json
import struct
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from decimal import Decimal
from fractions import Fraction

import pyarrow as pa
import pyarrow.parquet as pq

DAY = 86_400 * 10**9
EPOCH = datetime(1970, 1, 1)


@dataclass(frozen=True)
class Value:
    sort: str
    """number, boolean, text, bytes, or for times: date, local and instant."""
    meaning: object
    """A Fraction for a number, and nanoseconds for a time."""
    text: str
    stored: object
    """As Arrow takes it."""


def _integer(bits, signed=True):
    def make(rng):
        most = 2 ** (bits - signed) - 1
        value = rng.choice([most, rng.randint(0, 100), rng.randint(0, most), min(most, 2**53 + 1)])
        value = -value - rng.randrange(2) if signed and rng.random() < 0.3 else value
        return Value("number", Fraction(value), str(value), value)

    return make


def _decimal(precision, scale):
    def make(rng):
        zeros = rng.choice([0, 0, scale])
        digits = rng.randrange(10 ** rng.randint(1, precision - zeros)) * 10**zeros
        value = Decimal(f"{rng.choice([digits, -digits])}E-{scale}")
        return Value("number", Fraction(value), f"{value:f}", value)

    return make


def _double(rng):
    value = rng.choice([rng.random(), 5.0, 0.25, 0.1, 2.0**60, 1e300, 5e-324, rng.random() * 1e7])
    return Value("number", Fraction(value), repr(value), value)


def _single(rng):
    (value,) = struct.unpack("f", struct.pack("f", rng.choice([rng.random(), 3.0, 1.5, 1e30])))
    return Value("number", Fraction(value), repr(value), value)


def _boolean(rng):
    value = rng.random() < 0.5
    return Value("boolean", value, str(value).lower(), value)


def _text(rng):
    text = rng.choice(["007", "-01", "00.5", "+4915112345678", "n/a", "test", "é", "12E345x"])
    return Value("text", text.encode(), text, text)


def _bytes(rng):
    data = rng.choice([b"test", b"007", b"\xff\x00", "é".encode()])
    return Value("bytes", data, base64.b64encode(data).decode(), data)


def _date(rng):
    days = rng.randint(-40_000, 40_000)
    return Value("date", days * DAY, str(EPOCH.date() + timedelta(days)), days)


def _time(sort, step):
    def make(rng):
        nanoseconds = rng.randint(-(10**18), 10**18)
        nanoseconds -= nanoseconds % rng.choice([step, step, 10**9, DAY])
        seconds, fraction = divmod(nanoseconds, 10**9)
        text = (EPOCH + timedelta(seconds=seconds)).isoformat() + f".{fraction:09}".rstrip(".0")
        return Value(sort, nanoseconds, text + "Z" * (sort == "instant"), nanoseconds // step)

    return make


MAKERS = {
    **{getattr(pa, f"int{bits}")(): _integer(bits) for bits in (8, 16, 32, 64)},
    **{getattr(pa, f"uint{bits}")(): _integer(bits, signed=False) for bits in (8, 64)},
    **{pa.decimal128(*size): _decimal(*size) for size in ((6, 2), (12, 4), (38, 0), (38, 18))},
    pa.float32(): _single,
    pa.float64(): _double,
    pa.bool_(): _boolean,
    pa.string(): _text,
    pa.binary(): _bytes,
    pa.date32(): _date,
    pa.timestamp("ms"): _time("local", 10**6),
    pa.timestamp("ns"): _time("local", 1),
    pa.timestamp("us", "UTC"): _time("instant", 10**3),
    pa.timestamp("ns", "UTC"): _time("instant", 1),
}


def nanoseconds_of(moment):
    """Of a date, a datetime or ISO text."""
    if isinstance(moment, str):
        whole, _, fraction = moment.removesuffix("Z").removesuffix("+00:00").partition(".")
        return nanoseconds_of(datetime.fromisoformat(whole)) + int(fraction.ljust(9, "0"))
    if type(moment) is date:
        return (moment - EPOCH.date()).days * DAY
    return (moment.replace(tzinfo=None) - EPOCH) // timedelta(microseconds=1) * 1000


def wrapped(value, steps):
    """A value inside structs, lists and maps, as Arrow takes it."""
    for step in reversed(steps):
        value = {"struct": {"f": value}, "list": [value], "map": [("f", value)]}[step]
    return value


def unwrapped(value, steps):
    """From a row, or from rescued JSON."""
    for step in steps:
        if value is not None:
            value = value[0] if step == "list" else dict(value).get("f")
    return value


def as_parquet(columns, shapes):
    """`columns` has each column's Arrow type and values, and `shapes` what they are nested in."""
    arrays = {}
    for name, (kind, values) in columns.items():
        for step in reversed(shapes[name]):
            kinds = pa.struct({"f": kind}), pa.large_list(kind), pa.map_(pa.string(), kind)
            kind = kinds[("struct", "list", "map").index(step)]
        arrays[name] = pa.array([wrapped(v and v.stored, shapes[name]) for v in values], kind)
    file = io.BytesIO()
    pq.write_table(pa.table(arrays), file)
    return file.getvalue()


def as_json(columns, shapes):
    def spelt(value, steps):
        bare = value and value.sort in ("number", "boolean")
        text = value.text if bare else json.dumps(value and value.text)
        for step in reversed(steps):
            text = f"[{text}]" if step == "list" else f'{{"f":{text}}}'
        return text

    cells = ([f'"{n}":{spelt(v, shapes[n])}' for v in values] for n, (_, values) in columns.items())
    return "".join("{" + ",".join(row) + "}\n" for row in zip(*cells, strict=True))


def as_csv(columns, _shapes):
    rows = zip(*(values for _, values in columns.values()), strict=True)
    lines = [columns, *([value.text if value else "" for value in row] for row in rows)]
    return "".join(",".join(line) + "\n" for line in lines)
