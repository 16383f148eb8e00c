"""Says which type a column's values have, and which type holds two others."""

from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import types as T

from assay.connectors.files.options.read_options import Options
from assay.connectors.files.values import dates, lossless_numbers, numbers, scalars
from assay.connectors.files.values.arrow_parts import is_bytes, is_list, items_of, plain

_STRING, _NULL, _DOUBLE = T.StringType(), T.NullType(), T.DoubleType()
_WHOLE: tuple[T.DataType, ...] = (T.ByteType(), T.ShortType(), T.IntegerType(), T.LongType())
_WHOLE_DIGITS = (3, 5, 10, 20)
_MOMENTS: tuple[T.DataType, ...] = (T.DateType(), T.TimestampNTZType(), T.TimestampType())
INSTANT = pa.timestamp("us", "UTC")
PLAIN = r"^-?\d+\.\d+$|^\d{4}-\d\d-\d\d"
_NOT_FINITE = r"^(?:NaN|[-+]?Inf(?:inity)?)$"


@dataclass(frozen=True)
class Maybe(T.DataType):
    """Text that Spark would not take for this type, and that has it only if other values do."""

    kind: T.DataType
    slashed: bool = False
    """Every value is like `31/12/2026` or `12/31/2026`, which Databricks takes for a date."""


@dataclass(frozen=True)
class LongIds(T.DataType):
    """BIGINT values that a DOUBLE would round."""


def settled(seen: T.DataType) -> T.DataType:
    """The type of a column that has shown nothing else."""
    if isinstance(seen, LongIds):
        return T.LongType()
    return _STRING if isinstance(seen, T.NullType | Maybe) else seen


def of_text(text: pa.Array, options: Options, foreign: bool) -> T.DataType:
    """`foreign` says that the file is in a dialect that Spark would not have read."""
    text = pc.utf8_trim_whitespace(text.drop_null())
    text = text.filter(pc.not_equal(text, ""))
    if not len(text):
        return _NULL
    if all_match(text, "^(?i:true|false)$"):
        return T.BooleanType()
    if pc.match_substring_regex(text, r"^(?:[-+]?0\d+(?:[.,]\d+)?|\+\d+)$").true_count:
        return _STRING  # postcodes and telephone numbers
    if all_match(text, rf"^[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d{{1,3}})?$|{_NOT_FINITE}"):
        return of_numbers(text, T.IntegerType(), options)
    values = options.values
    dated = values.date_format or all_match(text, r"^\d{4}-\d\d-\d\d$")
    short = not values.date_format or not pc.match_substring(text, ":").true_count
    if values.prefer_date and dated and short and all_read(text, pa.date32(), options):
        return T.DateType()
    if all_read(text, INSTANT, options):
        return T.TimestampType()
    kind = _as_people_write(text, options)
    sure = foreign or values.decimal_mark or pc.match_substring_regex(text, PLAIN).true_count
    if kind == _STRING or sure:
        return kind
    return Maybe(kind, slashed=all_match(text, r"^\d\d?/\d\d?/\d{4}$"))


def of_folders(text: pa.Array, options: Options) -> T.DataType:
    kind = settled(of_text(unpadded(text), options, foreign=False))
    return _STRING if kind == T.BooleanType() else kind


def unpadded(folders: pa.Array) -> pa.Array:
    """As in Spark, `month=03` is the number 3."""
    return pc.replace_substring_regex(folders, r"^0(\d)$", r"\1")


def _as_people_write(text: pa.Array, options: Options) -> T.DataType:
    """Narrower than what a typed column takes, since addresses and versions must stay text."""
    if all_match(text, r"^[-−]?[\d.,\x{a0}\x{202f}]+$") and not all_match(text, r"^[^,]*$"):
        whole = all_match(text, r"^[^.,]*$|,[^.]*,[^.]*$")
        if _all_spelt(text, pa.float64(), options, numbers.MARKS):
            return T.LongType() if whole else _DOUBLE
        if whole and _all_spelt(text, pa.int64(), options, numbers.MARKS):
            return LongIds()
    if all_match(text, r"\d{4}") and dates.readings(text[0].as_py()):
        timed = pc.match_substring(text, ":").true_count
        if _all_spelt(text, INSTANT if timed else pa.date32(), options, dates.ORDERS):
            return T.TimestampType() if timed else T.DateType()
    return _STRING


def of_numbers(text: pa.Array, smallest: T.DataType, options: Options) -> T.DataType:
    whole = text.filter(pc.match_substring_regex(text, r"^-?\d+$"))
    if len(whole) < len(text) - text.null_count:
        return _DOUBLE if all_read(text, pa.float64(), options) else _STRING
    for kind, arrow in ((smallest, pa.int32()), (T.LongType(), pa.int64())):
        try:
            return LongIds() if _are_long_ids(whole.cast(arrow)) else kind
        except pa.ArrowInvalid:
            continue
    digits = pc.max(pc.binary_length(pc.ascii_ltrim(whole, "-"))).as_py()
    return T.DecimalType(max(digits, 20), 0) if digits <= 38 else _STRING


def _are_long_ids(whole: pa.Array) -> bool:
    ends = pc.min_max(whole).as_py().values()
    return any(abs(end or 0) > lossless_numbers.LAST_WHOLE_DOUBLE for end in ends)


def all_match(text: pa.Array, pattern: str) -> bool:
    return not pc.match_substring_regex(text, pattern).false_count


def all_read(text: pa.Array, kind: pa.DataType, options: Options) -> bool:
    return all(
        scalars.read_strictly(some, kind, options.exact_values).null_count == some.null_count
        for some in (text[:8], text)
    )


def _all_spelt(text: pa.Array, kind: pa.DataType, options: Options, choice: frozenset[str]) -> bool:
    read = scalars.reader(kind, options.exact_values, choice)
    return all(read(cell) is not None for cell in text.unique().to_pylist())


def of_column(column: pa.Array) -> T.DataType:
    """The type that Spark gives a Parquet column, with the long ids told apart."""
    column = plain(column)
    kind = column.type
    if pa.types.is_struct(kind):
        kinds = map(of_column, column.flatten())
        return T.StructType(list(map(T.StructField, kind.names, kinds)))
    if pa.types.is_map(kind):
        keys, items = items_of(column)[1].flatten()
        return T.MapType(of_column(keys), of_column(items))
    if is_list(kind):
        return T.ArrayType(of_column(items_of(column)[1]))
    return LongIds() if kind == pa.int64() and _are_long_ids(column) else _of_scalar(kind)


def _of_scalar(kind: pa.DataType) -> T.DataType:
    """Text, if Spark has no such type."""
    types = pa.types
    if types.is_integer(kind):
        size = (8, 16, 32, 64).index(kind.bit_width) + types.is_unsigned_integer(kind)
        return (*_WHOLE, T.DecimalType(20, 0))[int(size)]
    if types.is_decimal(kind) and kind.precision <= 38:
        return T.DecimalType(kind.precision, kind.scale)
    if types.is_timestamp(kind):
        return T.TimestampType() if kind.tz else T.TimestampNTZType()
    simple = (
        (types.is_null, _NULL),
        (types.is_boolean, T.BooleanType()),
        (types.is_float64, _DOUBLE),
        (types.is_floating, T.FloatType()),
        (types.is_date, T.DateType()),
        (is_bytes, T.BinaryType()),
    )
    matching: list[T.DataType] = [spark for test, spark in simple if test(kind)]
    return matching[0] if matching else _STRING


def wider(one: T.DataType, other: T.DataType) -> T.DataType | None:
    """The type that holds the values of two that are not nested, short of text."""
    if one == other or other == _NULL:
        return one
    if one == _NULL:
        return other
    if isinstance(one, Maybe) or isinstance(other, Maybe):
        kinds = [each.kind if isinstance(each, Maybe) else each for each in (one, other)]
        both = wider(*kinds)
        # Whole numbers do not vouch for `1,2`, which may be a list.
        unsure = all(
            isinstance(each, Maybe) or each in (*_WHOLE, LongIds()) for each in (one, other)
        )
        return Maybe(both) if both and unsure else both
    pair = (one, other)
    if one in _MOMENTS and other in _MOMENTS:
        return max(pair, key=_MOMENTS.index)
    if LongIds() in pair:
        both = wider(*map(settled, pair))
        return None if both == _DOUBLE else LongIds() if both == T.LongType() else both
    if not (isinstance(one, T.NumericType) and isinstance(other, T.NumericType)):
        return None
    if one in _WHOLE and other in _WHOLE:
        return max(pair, key=_WHOLE.index)
    if _DOUBLE in pair or T.FloatType() in pair:
        return (
            None
            if any(isinstance(k, T.DecimalType) and k.precision > 15 for k in pair)
            else _DOUBLE
        )
    wholes, scales = zip(*map(digits_of, pair), strict=True)
    precision = max(wholes) + max(scales)
    return T.DecimalType(precision, max(scales)) if precision <= 38 else None


def digits_of(kind: T.DataType) -> tuple[int, int]:
    """Before and after the point."""
    if isinstance(kind, T.DecimalType):
        return kind.precision - kind.scale, kind.scale
    return dict(zip(_WHOLE, _WHOLE_DIGITS, strict=True))[kind], 0
