"""Values out of a VARIANT. Its casts are as strict as ANSI's, whatever the setting."""

import math
import re
from dataclasses import dataclass
from decimal import Decimal
from functools import lru_cache
from typing import Any

from pyspark.sql import types as T

from assay.engine.spark_compat import types as t
from assay.engine.spark_compat.rowwise import moments, numbers
from assay.engine.spark_compat.rowwise.variants import to_json
from assay.engine.spark_compat.rowwise.variants.encoding import Typed, Variant, decoded, encoded

_STEP = re.compile(r"""\[(\d+)\]|\.([^.\[]+)|\['([^']*)'\]|\["([^"]*)"\]""", re.A)


@dataclass(frozen=True)
class Target:
    type: T.DataType
    zone: str
    lenient: bool


def variant_get(variant: Variant, path: str, target: Target) -> Any:
    try:
        value = decoded(variant, steps_of(path))
    except KeyError:
        return None
    return _cast(value, target.type, target)


@lru_cache(maxsize=256)
def steps_of(path: str) -> tuple[int | str, ...]:
    if not path.startswith("$") or _STEP.sub("", path[1:]):
        raise ValueError(f"[INVALID_VARIANT_GET_PATH] `{path}` is not a path such as $.a[0].b.")
    return tuple(int(at) if at else "".join(key) for at, *key in _STEP.findall(path[1:]))


def members(variant: Variant) -> list[dict[str, Any]]:
    """The rows of `variant_explode`."""
    value = decoded(variant)
    listed = [(None, it) for it in value] if isinstance(value, list) else []
    pairs = value.items() if isinstance(value, dict) else listed
    return [{"pos": at, "key": key, "value": encoded(it)} for at, (key, it) in enumerate(pairs)]


def is_variant_null(variant: Variant) -> bool:
    return variant["value"][0] == 0


def is_valid_variant(variant: Variant) -> bool:
    try:
        decoded(variant)
    except (ValueError, IndexError):
        return False
    return True


def _cast(value: Any, to: T.DataType, target: Target) -> Any:
    if isinstance(to, T.VariantType):
        return encoded(value)
    if value is None:
        return None
    if isinstance(to, T.ArrayType) and isinstance(value, list):
        return [_cast(it, to.elementType, target) for it in value]
    if isinstance(to, T.MapType) and isinstance(value, dict):
        return [(key, _cast(it, to.valueType, target)) for key, it in value.items()]
    if isinstance(to, T.StructType) and isinstance(value, dict):
        present = (it for it in to if it.name in value)
        return {it.name: _cast(value[it.name], it.dataType, target) for it in present}
    if (result := _simple(value, to, target.zone)) is None and not target.lenient:
        shown, wanted = to_json.as_json(value, target.zone)[:200], to.simpleString().upper()
        raise ValueError(
            f"[INVALID_VARIANT_CAST] {shown} is not a valid {wanted}. "
            "Use try_variant_get or try_cast to get NULL in its place."
        )
    return result


def _simple(value: Any, to: T.DataType, zone: str) -> Any:
    if to == t.STRING:
        return to_json.as_text(value, zone)
    if isinstance(value, str):
        return _from_text(value, to, zone)
    if isinstance(value, Typed):
        is_float = value.type == t.FLOAT
        return _from_number(value.value, to) if is_float else _from_moment(value, to, zone)
    if isinstance(value, bool) and to == t.TIMESTAMP:
        return None
    if isinstance(value, int | float | Decimal):
        return _from_number(value, to)
    return value if isinstance(value, bytes) and to == t.BINARY else None


def _from_text(text: str, to: T.DataType, zone: str) -> Any:
    if t.is_integral(to):
        return numbers.parse_whole(text, t.BITS[to], ansi=True)
    if to in t.FLOATS:
        return numbers.parse_double(text)
    if isinstance(to, T.DecimalType):
        return numbers.parse_decimal(text, to.precision, to.scale)
    if to in t.TIMESTAMPS:
        return moments.parse_timestamp(text, zone if to == t.TIMESTAMP else None)
    if to == t.DATE:
        return moments.parse_date(text)
    if to == t.BOOLEAN:
        return numbers.parse_boolean(text)
    return text.encode() if to == t.BINARY else None


def _from_number(number: float | Decimal, to: T.DataType) -> Any:
    if to == t.BOOLEAN:
        return number != 0
    if to in t.FLOATS:
        return float(number)
    if not math.isfinite(number):
        return None
    if isinstance(to, T.DecimalType):
        exact = Decimal(repr(number) if isinstance(number, float) else number)
        return numbers.fit(exact, to.precision, to.scale)
    if to == t.TIMESTAMP:
        number, to = number * moments.SECOND, t.LONG
    fits = t.is_integral(to) and numbers.wrap(int(number), t.BITS[to]) == int(number)
    return int(number) if fits else None


def _from_moment(moment: Typed, to: T.DataType, zone: str) -> Any:
    source, count = moment
    if source == to:
        return count
    if source == t.TIMESTAMP and t.is_number(to):
        is_whole = t.is_integral(to)
        return _from_number(count // moments.SECOND if is_whole else count / moments.SECOND, to)
    place = moments.required_zone(zone)
    local = count * moments.DAY if source == t.DATE else count
    if source == t.TIMESTAMP:
        local += moments.offset_at(count, place)
    if to == t.TIMESTAMP:
        return moments.instant_of(local, place)
    return local // moments.DAY if to == t.DATE else local if to == t.LOCAL_TIMESTAMP else None
