"""The kinds of argument that a signature can ask for, and the casts that Spark implies."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

from pyspark.sql import types as T
from pyspark.sql.types import DataType

from assay.engine.spark_compat import types as t

TYPES: dict[str, DataType] = {
    "binary": t.BINARY, "boolean": t.BOOLEAN, "byte": t.BYTE, "date": t.DATE, "double": t.DOUBLE,
    "float": t.FLOAT, "int": t.INT, "long": t.LONG, "ntz": t.LOCAL_TIMESTAMP, "null": t.NULL,
    "short": t.SHORT, "text": t.STRING, "timestamp": t.TIMESTAMP, "variant": T.VariantType(),
}  # fmt: skip
# The classes that each kind takes as they are, and the type that it casts others to.
_CLASSES: dict[str, tuple[tuple[type, ...], DataType | None]] = {
    "number": ((T.NumericType,), t.DOUBLE),
    "integral": ((T.IntegralType,), None),
    "decimal": ((T.DecimalType,), None),
    "day_time": ((T.DayTimeIntervalType,), t.DURATION),
    "year_month": ((T.YearMonthIntervalType,), None),
    "calendar": ((T.CalendarIntervalType,), None),
    "interval": ((T.DayTimeIntervalType, T.YearMonthIntervalType), None),
    "time": ((T.TimeType,), None),
    "atomic": ((T.AtomicType, T.NullType), None),
    "array": ((T.ArrayType,), T.ArrayType(t.NULL)),
    "map": ((T.MapType,), T.MapType(t.NULL, t.NULL)),
    "struct": ((T.StructType,), None),
}


@dataclass(frozen=True)
class Kind:
    takes: Callable[[DataType], bool]
    cast_to: DataType | None

    def implied(self, source: DataType) -> DataType | None:
        """The type that Spark casts this one to, if it does."""
        return self.cast_to if self.cast_to and _is_implied(source, self.cast_to) else None


@cache
def kind_named(name: str) -> Kind:
    if name.endswith("!"):
        return Kind(kind_named(name[:-1]).takes, None)
    if name.startswith("array<"):
        element = kind_named(name[len("array<") : -1])
        return Kind(
            lambda it: isinstance(it, T.ArrayType) and element.takes(it.elementType),
            T.ArrayType(element.cast_to) if element.cast_to else None,
        )
    if name in TYPES:
        return Kind(lambda it: it == TYPES[name], TYPES[name])
    classes, cast_to = _CLASSES[name]
    return Kind(lambda it: isinstance(it, classes), cast_to)


def _is_implied(source: DataType, to: DataType) -> bool:
    if source in (to, t.NULL):
        return True
    if isinstance(source, T.ArrayType) and isinstance(to, T.ArrayType):
        return _is_implied(source.elementType, to.elementType)
    if to == t.STRING:
        return isinstance(source, T.AtomicType)
    if source == t.STRING:
        return t.is_number(to) or to in (*t.MOMENTS, t.BINARY, t.BOOLEAN)
    return source in t.MOMENTS if to in t.MOMENTS else t.is_number(source) and t.is_number(to)
