"""Functions of doubles."""

import math


def log(base: float, number: float) -> float | None:
    if base <= 0 or number <= 0:
        return None
    if base == 1:
        return math.nan if number == 1 else math.log(number) * math.inf
    return math.log(number) / math.log(base)


def pole(zero: float, exponent: float) -> float:
    """Zero to a negative power."""
    return math.copysign(math.inf, zero) if exponent % 2 == 1 else math.inf


def log1p(number: float) -> float | None:
    return None if number <= -1 else math.log1p(number)


def hypot(one: float, other: float) -> float:
    return math.hypot(one, other)


def asinh(number: float) -> float:
    return math.asinh(number)


def acosh(number: float) -> float:
    return math.acosh(number) if number >= 1 else math.nan


def width_bucket(value: float, first: float, last: float, buckets: int) -> int | None:
    value, first, last = float(value), float(first), float(last)
    has_range = math.isfinite(first) and math.isfinite(last) and first != last
    if not has_range or math.isnan(value) or not 0 < buckets < 2**63 - 1:
        return None
    if first > last:
        value, first, last = -value, -first, -last
    if not first <= value < last:
        return 0 if value < first else buckets + 1
    before = buckets * (value - first) / (last - first)
    return 1 if math.isnan(before) else int(before) + 1 if before < 2**63 else -(2**63)


def factorial(number: int) -> int | None:
    return math.factorial(number) if 0 <= number <= 20 else None
