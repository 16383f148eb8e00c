"""The casts that have been compared with Spark, by the kinds of their two types.

Any other is refused. tests/differential/test_casts.py goes through all pairs.
"""

from pyspark.sql import types as T
from pyspark.sql.types import DataType

from assay.engine.spark_compat import types as t
from assay.errors import AssayError, CodeError, UnsupportedError

_KINDS: dict[type, str] = {
    T.NullType: "null", T.StringType: "text", T.BinaryType: "binary", T.BooleanType: "boolean",
    T.ByteType: "whole", T.ShortType: "whole", T.IntegerType: "whole", T.LongType: "whole",
    T.FloatType: "float", T.DoubleType: "float", T.DecimalType: "decimal", T.DateType: "date",
    T.TimestampType: "timestamp", T.TimestampNTZType: "ntz", T.TimeType: "time",
    T.DayTimeIntervalType: "day_time", T.YearMonthIntervalType: "year_month",
    T.CalendarIntervalType: "calendar", T.VariantType: "variant",
    T.ArrayType: "array", T.MapType: "map", T.StructType: "struct",
}  # fmt: skip
_NUMBERS = "whole float decimal"
_INTERVALS = "day_time year_month"
# Besides, NULL is cast to every kind, and every kind to itself and to text.
# A nested type goes by its members.
_ALWAYS = {
    "text": f"binary boolean {_NUMBERS} date timestamp ntz time {_INTERVALS} calendar variant",
    "binary": "variant",
    "boolean": f"{_NUMBERS} variant",
    "whole": f"boolean {_NUMBERS} timestamp {_INTERVALS} variant",
    "float": f"boolean {_NUMBERS} timestamp variant",
    "decimal": f"boolean {_NUMBERS} timestamp {_INTERVALS} variant",
    "date": "timestamp ntz variant",
    "timestamp": f"{_NUMBERS} date ntz variant",
    "ntz": "date timestamp variant",
    "time": "whole decimal",
    "day_time": "whole decimal",
    "year_month": "whole decimal",
    "variant": f"binary boolean {_NUMBERS} date timestamp ntz array map struct",
    "array": "variant",
}
# With ANSI off, and not in TRY_CAST.
_LEGACY = {
    "boolean": "timestamp",
    "whole": "binary",
    "date": f"boolean {_NUMBERS}",
    "timestamp": "boolean",
}
_TIME_PRECISIONS = (0, 3, 6)


def require_compared(source: DataType, to: DataType, *, ansi: bool) -> None:
    if not is_listed(source, to, ansi):
        raise _refusal(source, to)
    if _repeats_a_name(source) and not t.same(source, to):
        raise UnsupportedError("A cast of a struct that repeats a field's name is not supported.")


def sql_name(data_type: DataType) -> str:
    return data_type.simpleString().upper()


def is_listed(source: DataType, to: DataType, ansi: bool) -> bool:
    one, other = _kind(source), _kind(to)
    if t.same(source, to):
        return True
    if one is None or other is None:
        return False
    if t.is_nested(source) and other == "text":
        return all(is_listed(member, to, ansi) for member in t.members(source))
    if t.is_nested(source) and one == other:
        olds, news = t.members(source), t.members(to)
        pairs = zip(olds, news, strict=False)
        return len(olds) == len(news) and all(is_listed(old, new, ansi) for old, new in pairs)
    listed = f"{one} text {_ALWAYS.get(one, '')} {'' if ansi else _LEGACY.get(one, '')}"
    return one == "null" or other in listed.split()


def _repeats_a_name(data_type: DataType) -> bool:
    if isinstance(data_type, T.StructType) and len(set(data_type.names)) < len(data_type):
        return True
    return t.is_nested(data_type) and any(map(_repeats_a_name, t.members(data_type)))


def _kind(data_type: DataType) -> str | None:
    if isinstance(data_type, T.TimeType) and data_type.precision not in _TIME_PRECISIONS:
        return None
    if isinstance(data_type, T.StringType) and data_type != t.STRING:  # it has a collation
        return None
    return _KINDS.get(type(data_type))


def _refusal(source: DataType, to: DataType) -> AssayError:
    pair = sql_name(source), sql_name(to)
    kinds = [*map(_kind, [*t.leaves(source), *t.leaves(to)])]
    if None in kinds or kinds == ["variant", "time"]:
        return UnsupportedError("A cast from {} to {} is not supported.".format(*pair))
    hint = "Spark allows it only in CAST, with ANSI off." if is_listed(source, to, False) else ""
    return CodeError("{} cannot be cast to {}.".format(*pair), hint=hint)
