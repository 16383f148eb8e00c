"""Functions that Spark calls without Arrow: `useArrow=False`, and plain ones that are registered.

Sail would give them times with a zone and bytes as arrays, and reads their results by other rules.
"""

import pickle
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from decimal import ROUND_HALF_UP, Context, Decimal
from functools import cached_property, partial
from typing import Any

import pyarrow as pa
from pyspark.sql import types as T
from pyspark.sql.connect import proto
from pyspark.sql.conversion import ArrowTableToRowsConversion
from pyspark.sql.pandas.types import to_arrow_type
from pyspark.util import PythonEvalType

from assay.engine.spark_compat import types as t
from assay.engine.spark_compat.rowwise.numbers import float_text, wrap

_BITS: dict[T.DataType, int] = {t.BYTE: 8, t.SHORT: 16, t.INT: 32, t.LONG: 64, t.DATE: 32}
_SIMPLE = (t.STRING, t.BINARY, t.BOOLEAN, t.NULL, t.DURATION, *t.MOMENTS)


def as_in_spark(
    function: proto.PythonUDF, types: Sequence[T.DataType], keys: Sequence[str], result: T.DataType
) -> None:
    """Changes `function` into one of Arrow arrays. `keys` name the arguments, or are empty."""
    if function.eval_type != PythonEvalType.SQL_BATCHED_UDF:
        return
    if all(map(_is_known, (*types, result))):
        wrapped = _RowByRow(function.command, tuple(types), tuple(keys), result)
        function.command = pickle.dumps((wrapped, result))
        function.eval_type = PythonEvalType.SQL_SCALAR_ARROW_UDF


def _is_known(data_type: T.DataType) -> bool:
    return all(t.is_number(it) or it in _SIMPLE for it in t.leaves(data_type))


@dataclass(frozen=True)
class _RowByRow:
    command: bytes
    types: tuple[T.DataType, ...]
    keys: tuple[str, ...]
    result: T.DataType

    @cached_property
    def _function(self) -> Callable[..., Any]:
        function: Callable[..., Any] = pickle.loads(self.command)[0]
        return function

    def __call__(self, *columns: pa.Array, **named: pa.Array) -> pa.Array:
        given = [*columns, *(named[key] for key in self.keys if key)]
        values = map(_arguments, given, self.types)
        rows = zip(*values, strict=True) if self.types else [()] * len(given[0])
        call = self._with_keys if named else self._function
        internal, stored = self.result.toInternal, _storing(self.result)
        answers = [stored(internal(call(*row))) for row in rows]
        return pa.array(answers, to_arrow_type(self.result, timezone="UTC"))

    def _with_keys(self, *row: Any) -> Any:
        count = self.keys.count("")
        named = dict(zip(self.keys[count:], row[count:], strict=True))
        return self._function(*row[:count], **named)


def _arguments(column: pa.Array, data_type: T.DataType) -> list[Any]:
    convert = ArrowTableToRowsConversion._create_converter(data_type, none_on_identity=True)
    values: list[Any] = column.to_pylist()
    return list(map(convert, values)) if convert else values


def _storing(to: T.DataType) -> Callable[[Any], Any]:
    """A result of another type than the declared one becomes NULL."""
    if to == t.STRING:
        return lambda it: it if it is None or type(it) is str else _text(it)
    if to in _BITS or to in (*t.TIMESTAMPS, t.DURATION):
        return partial(_whole, _BITS.get(to, 64))
    if isinstance(to, T.DecimalType):
        return partial(_decimal, to)
    if to == t.BINARY:
        return _bytes
    if t.is_nested(to):
        return _storing_nested(to)
    taken = bool if to == t.BOOLEAN else float if to in t.FLOATS else ()
    return lambda it: it if isinstance(it, taken) else None


def _storing_nested(to: T.DataType) -> Callable[[Any], Any]:
    if isinstance(to, T.ArrayType):
        element = _storing(to.elementType)
        return lambda it: list(map(element, it)) if isinstance(it, list | tuple) else None
    if isinstance(to, T.MapType):
        key, value = _storing(to.keyType), _storing(to.valueType)
        return lambda it: (
            [(key(k), value(v)) for k, v in it.items()] if isinstance(it, dict) else None
        )
    assert isinstance(to, T.StructType)
    fields = [_storing(field.dataType) for field in to]
    return lambda it: it and tuple(store(one) for store, one in zip(fields, it, strict=True))


def _whole(bits: int, value: Any) -> int | None:
    if isinstance(value, bool) or not isinstance(value, int) or not -(2**63) <= value < 2**63:
        return None
    return wrap(value, bits)


def _decimal(to: T.DecimalType, value: Any) -> Decimal | None:
    if not isinstance(value, Decimal) or value.is_nan():
        return None
    context = Context(prec=to.precision, rounding=ROUND_HALF_UP)  # it raises if that is too few
    return value.quantize(Decimal(1).scaleb(-to.scale), context=context)


def _bytes(value: Any) -> bytes | None:
    if isinstance(value, bytes | bytearray):
        return bytes(value)
    return value.encode() if isinstance(value, str) else None


def _text(value: Any) -> str:
    """As Java prints it. Where that would be an object's address, as Python does."""
    if value is None or isinstance(value, bool):
        return "null" if value is None else str(value).lower()
    if isinstance(value, float):
        return float_text(value, single=False)
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_text, value))}]"
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_text(k)}={_text(v)}" for k, v in value.items()) + "}"
    return value if isinstance(value, str) else str(value)
