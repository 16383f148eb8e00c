"""The changes of a column's type that keep every value. They are Delta Lake's type widening."""

from pyspark.sql import types as t
from pyspark.sql.types import DataType

_WHOLE_NUMBERS = (t.ByteType(), t.ShortType(), t.IntegerType(), t.LongType())
_DIGITS = (3, 5, 10, 19)


def widens(narrow: DataType, wide: DataType) -> bool:
    """Whether every value of one type is a value of the other."""
    if narrow in _WHOLE_NUMBERS and wide in _WHOLE_NUMBERS:
        return _WHOLE_NUMBERS.index(narrow) <= _WHOLE_NUMBERS.index(wide)
    if isinstance(narrow, t.DecimalType) and isinstance(wide, t.DecimalType):
        digits = narrow.precision - narrow.scale <= wide.precision - wide.scale
        return digits and narrow.scale <= wide.scale
    if narrow in _WHOLE_NUMBERS and isinstance(wide, t.DecimalType):
        return wide.precision - wide.scale >= _DIGITS[_WHOLE_NUMBERS.index(narrow)]
    if (narrow, wide) == (t.DateType(), t.TimestampNTZType()):
        return True
    if wide == t.DoubleType() and narrow in (t.FloatType(), *_WHOLE_NUMBERS[:3]):
        return True
    return narrow in (wide, t.NullType())
