"""Parquet's Variant encoding, to and from Python's values.

Objects are dicts and arrays are lists. A value that Python has no type for is `Typed`.
"""

import struct
from collections.abc import Sequence
from decimal import Decimal
from functools import lru_cache
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

from pyspark.sql.types import DataType

from assay.engine.spark_compat import types as t
from assay.engine.spark_compat.rowwise.inferred_types import java

Variant = dict[str, bytes]
"""As Arrow holds it: `value`, and `metadata` with the keys of its objects."""

_SHORT_TEXT, _OBJECT, _ARRAY = 1, 2, 3
_NULL, _TRUE, _FALSE, _DOUBLE, _BINARY, _TEXT = 0, 1, 2, 7, 15, 16
_INTEGERS = {3: 1, 4: 2, 5: 4, 6: 8}  # the number of bytes for each code
_CODES_BY_BITS = [3] * 8 + [4] * 8 + [5] * 16 + [6] * 32
_BYTES = [bytes([it]) for it in range(256)]
_DECIMALS = {8: 4, 9: 8, 10: 16}
_TYPED: dict[int, tuple[DataType, str]] = {
    11: (t.DATE, "<i"), 12: (t.TIMESTAMP, "<q"), 13: (t.LOCAL_TIMESTAMP, "<q"), 14: (t.FLOAT, "<f"),
}  # fmt: skip


class Typed(NamedTuple):
    """A float, or a date or a timestamp as its count."""

    type: DataType
    value: Any


def encoded(value: Any) -> Variant:
    keys: dict[str, int] = {}
    return {"value": _written(value, keys), "metadata": _metadata(tuple(keys))}


def _written(value: Any, keys: dict[str, int]) -> bytes:
    kind = type(value)
    if kind is str:
        data = str.encode(value)
        return _BYTES[len(data) << 2 | _SHORT_TEXT] + data if len(data) < 64 else _long(_TEXT, data)
    if kind is dict:
        names = _in_order(tuple(value))
        members = [_written(value[it], keys) for it in names]
        return _container(members, [keys.setdefault(it, len(keys)) for it in names])
    if kind is list:
        return _container([_written(it, keys) for it in value], None)
    if type(value) is int:
        code = _CODES_BY_BITS[(value if value >= 0 else ~value).bit_length()]
        return _BYTES[code << 2] + value.to_bytes(_INTEGERS[code], "little", signed=True)
    if kind is bytes:
        return _long(_BINARY, value)
    code, data = _primitive(value)
    return _BYTES[code << 2] + data


@lru_cache(maxsize=1024)
def _in_order(keys: tuple[str, ...]) -> list[str]:
    return sorted(keys, key=java)


def _primitive(value: Any) -> tuple[int, bytes]:
    if value is None or isinstance(value, bool):
        return _NULL if value is None else _TRUE if value else _FALSE, b""
    if isinstance(value, float):
        return _DOUBLE, struct.pack("<d", value)
    if isinstance(value, Decimal):
        whole, _, fraction = f"{value:f}".partition(".")
        unscaled = int(whole + fraction)
        digits = max(len(str(abs(unscaled))), len(fraction))
        code = 8 + (digits > 9) + (digits > 18)
        data = unscaled.to_bytes(_DECIMALS[code], "little", signed=True)
        return code, _BYTES[len(fraction)] + data
    code, layout = next((code, it[1]) for code, it in _TYPED.items() if it[0] == value.type)
    return code, struct.pack(layout, value.value)


def _long(code: int, data: bytes) -> bytes:
    return bytes([code << 2]) + _packed([len(data)], 4) + data


def _container(members: list[bytes], keys: list[int] | None) -> bytes:
    offsets = [0, *accumulate(map(len, members))]
    if offsets[-1] < 256 and max(keys or [0]) < 256:  # each count then takes one byte
        kind = _ARRAY if keys is None else _OBJECT
        return bytes([kind, len(members), *(keys or ()), *offsets]) + b"".join(members)
    large, width = len(members) > 255, _width(offsets[-1])
    if keys is None:
        header, listed = large << 4 | (width - 1) << 2 | _ARRAY, b""
    else:
        key_width = _width(max(keys, default=0))
        header = large << 6 | (key_width - 1) << 4 | (width - 1) << 2 | _OBJECT
        listed = _packed(keys, key_width)
    count = _packed([len(members)], 4 if large else 1)
    return b"".join([bytes([header]), count, listed, _packed(offsets, width), *members])


@lru_cache(maxsize=256)
def _metadata(keys: tuple[str, ...]) -> bytes:
    texts = [key.encode() for key in keys]
    offsets = [0, *accumulate(map(len, texts))]
    width = _width(max(offsets[-1], len(texts)))
    return b"".join([bytes([(width - 1) << 6 | 1]), _packed([len(texts), *offsets], width), *texts])


def _width(largest: int) -> int:
    return max((largest.bit_length() + 7) // 8, 1)


def _packed(counts: Sequence[int], width: int) -> bytes:
    return bytes(counts) if width == 1 else b"".join(it.to_bytes(width, "little") for it in counts)


def decoded(variant: Variant, path: Sequence[int | str] = ()) -> Any:
    """Only what the path leads to is read. Raises KeyError if there is nothing."""
    data, keys, at = variant["value"], _keys(variant["metadata"]), 0
    for step in path:
        at = _members(data, at, keys)[step]
    return _read(data, at, keys)


def _read(data: bytes, at: int, keys: Sequence[str]) -> Any:
    kind, code = data[at] & 3, data[at] >> 2
    if kind == _SHORT_TEXT:
        return data[at + 1 : at + 1 + code].decode()
    if kind == _OBJECT:
        return {key: _read(data, it, keys) for key, it in _members(data, at, keys).items()}
    if kind == _ARRAY:
        return [_read(data, it, keys) for it in _members(data, at, keys).values()]
    return _read_primitive(data, at + 1, code)


def _read_primitive(data: bytes, at: int, code: int) -> Any:
    if code in _INTEGERS:
        return int.from_bytes(data[at : at + _INTEGERS[code]], "little", signed=True)
    if code == _DOUBLE:
        return struct.unpack_from("<d", data, at)[0]
    if code in _DECIMALS:
        unscaled = int.from_bytes(data[at + 1 : at + 1 + _DECIMALS[code]], "little", signed=True)
        scale = data[at]
        while scale and unscaled % 10 == 0:  # Spark drops the last zeros
            unscaled, scale = unscaled // 10, scale - 1
        return Decimal(f"{unscaled}E-{scale}")
    if code in _TYPED:
        return Typed(_TYPED[code][0], struct.unpack_from(_TYPED[code][1], data, at)[0])
    if code in (_BINARY, _TEXT):
        content = data[at + 4 : at + 4 + _unpacked(data, at, 1, 4)[0]]
        return content if code == _BINARY else content.decode()
    if code > _FALSE:
        raise ValueError(f"[UNKNOWN_PRIMITIVE_TYPE_IN_VARIANT] A VARIANT holds the type {code}.")
    return None if code == _NULL else code == _TRUE


def _members(data: bytes, at: int, keys: Sequence[str]) -> dict[Any, int]:
    """Where each member begins, by its key or its position."""
    header, kind = data[at], data[at] & 3
    if kind not in (_OBJECT, _ARRAY):
        return {}
    count_width = 4 if header >> (6 if kind == _OBJECT else 4) & 1 else 1
    (count,), at = _unpacked(data, at + 1, 1, count_width), at + 1 + count_width
    names: Sequence[Any] = range(count)
    if kind == _OBJECT:
        key_width = (header >> 4 & 3) + 1
        names = [keys[it] for it in _unpacked(data, at, count, key_width)]
        at += count * key_width
    width = (header >> 2 & 3) + 1
    start = at + (count + 1) * width
    offsets = _unpacked(data, at, count, width)
    return {name: start + it for name, it in zip(names, offsets, strict=True)}


@lru_cache(maxsize=256)
def _keys(metadata: bytes) -> list[str]:
    width = (metadata[0] >> 6) + 1
    (count,) = _unpacked(metadata, 1, 1, width)
    texts = metadata[1 + (count + 2) * width :]
    offsets = _unpacked(metadata, 1 + width, count + 1, width)
    return [texts[start:end].decode() for start, end in pairwise(offsets)]


def _unpacked(data: bytes, at: int, count: int, width: int) -> Sequence[int]:
    if width == 1:
        return data[at : at + count]
    starts = range(at, at + count * width, width)
    return [int.from_bytes(data[it : it + width], "little") for it in starts]
