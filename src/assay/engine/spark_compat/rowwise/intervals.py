"""Rare arithmetic of intervals."""

import math

from assay.engine.spark_compat.rowwise.moments import DAY
from assay.engine.spark_compat.rowwise.numbers import saturated, wrap


def scaled(
    months: int, days: int, micros: int, factor: float, operator: str, ansi: bool, lenient: bool
) -> list[int] | None:
    """An interval with no units, times a number or divided by it. Part of a day becomes hours."""
    if operator == "/" and factor == 0:
        if not lenient:
            raise ZeroDivisionError("[INTERVAL_DIVIDED_BY_ZERO] An interval is divided by zero.")
        return None
    in_months, in_days, in_micros = (
        part * factor if operator == "*" else part / factor for part in (months, days, micros)
    )
    wholes = [saturated(part, 64 if ansi or lenient else 32) for part in (in_months, in_days)]
    if any(wrap(whole, 32) != whole for whole in wholes):
        if lenient:
            return None
        raise OverflowError("[ARITHMETIC_OVERFLOW] An interval would be too long.")
    rest = in_micros + DAY * (in_days - wholes[1])
    return [*wholes, saturated(math.floor(rest + 0.5) if abs(rest) < 2**52 else rest, 64)]
