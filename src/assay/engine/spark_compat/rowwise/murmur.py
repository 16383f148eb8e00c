"""Spark's `hash`, which is Murmur3 with the hash of each value as the seed of the next."""

import math
import struct
from typing import Any

from pyspark.sql import types as T
from pyspark.sql.types import DataType

from assay.engine.spark_compat.rowwise.hashed import LONG_DIGITS
from assay.engine.spark_compat.rowwise.numbers import wrap
from assay.engine.spark_compat.rowwise.texts import unscaled_bytes

_SEED = 42
_MASK = 2**32 - 1
_FOUR_BYTES = (T.BooleanType, T.ByteType, T.ShortType, T.IntegerType, T.DateType)


def murmur(value: Any, kind: DataType) -> int:
    return wrap(_chained(value, kind, _SEED), 32)


def _chained(value: Any, kind: DataType, seed: int) -> int:
    if value is None:
        return seed
    if isinstance(kind, T.ArrayType):
        members = [(it, kind.elementType) for it in value]
    elif isinstance(kind, T.StructType):
        members = [(value[it.name], it.dataType) for it in kind]
    else:
        return _of_bytes(_as_bytes(value, kind), seed)
    for member, member_kind in members:
        seed = _chained(member, member_kind, seed)
    return seed


def _as_bytes(value: Any, kind: DataType) -> bytes:
    if isinstance(value, str | bytes):
        return value.encode() if isinstance(value, str) else value
    if isinstance(value, float):
        plain = math.nan if math.isnan(value) else value + 0.0
        return struct.pack("<f" if isinstance(kind, T.FloatType) else "<d", plain)
    if isinstance(kind, T.DecimalType):
        if kind.precision > LONG_DIGITS:
            return unscaled_bytes(value)
        value = int(value.scaleb(kind.scale))
    return struct.pack("<i" if isinstance(kind, _FOUR_BYTES) else "<q", value)


def _of_bytes(data: bytes, state: int) -> int:
    """Unlike the published algorithm, Spark takes each of the last odd bytes as a word."""
    words, odd = divmod(len(data), 4)
    for word in struct.unpack(f"<{words}i{odd}b", data):
        state ^= _rotated(word * 0xCC9E2D51 & _MASK, 15) * 0x1B873593 & _MASK
        state = _rotated(state, 13) * 5 + 0xE6546B64 & _MASK
    state ^= len(data)
    state = (state ^ state >> 16) * 0x85EBCA6B & _MASK
    state = (state ^ state >> 13) * 0xC2B2AE35 & _MASK
    return state ^ state >> 16


def _rotated(word: int, bits: int) -> int:
    return (word << bits | word >> 32 - bits) & _MASK
