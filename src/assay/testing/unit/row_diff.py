"""Compares the rows that a test expects with the actual rows, in any order."""

import json
import math
from collections.abc import Mapping, Sequence
from typing import Any

from assay.monitoring.rows.value_text import as_text
from assay.testing.unit.values import Fields, Row, names_in

_SHOWN = 20
# The order in which floats are summed moves their last digits.
_CLOSE = 1e-9


def difference(expected: Sequence[Row], found: Sequence[Row]) -> str:
    """Empty if there is none."""
    partner = _paired(expected, found)
    missing = [row for index, row in enumerate(expected) if index not in partner.values()]
    extra = [row for index, row in enumerate(found) if index not in partner]
    if not missing and not extra:
        return ""
    names = names_in(expected) or names_in(found)
    lines = [["", *names]]
    for mark, rows in (("-", missing), ("+", extra)):
        lines += [[mark, *(_cell(row, name) for name in names)] for row in rows[:_SHOWN]]
    widths = [max(map(len, cells)) for cells in zip(*lines, strict=True)]
    table = ["  ".join(map(str.ljust, line, widths)).rstrip() for line in lines]
    counts = f"{len(missing)} missing (-), {len(extra)} unexpected (+), {len(partner)} as expected"
    return "\n".join([counts, *table])


def _paired(expected: Sequence[Row], found: Sequence[Row]) -> dict[int, int]:
    """By index, the expected row for each actual one: a maximum bipartite matching.

    A row that names few columns fits many, and must not take the only one that fits another.
    """
    fits = [[i for i, row in enumerate(found) if _same(wanted, row)] for wanted in expected]
    partner: dict[int, int] = {}

    def assign(wanted: int, tried: set[int]) -> bool:
        for row in sorted(fits[wanted], key=partner.__contains__):
            if row not in tried:
                tried.add(row)
                if row not in partner or assign(partner[row], tried):
                    partner[row] = wanted
                    return True
        return False

    for wanted in range(len(expected)):
        assign(wanted, set())
    return partner


def _same(wanted: Any, found: Any) -> bool:
    if isinstance(wanted, Mapping) and isinstance(found, Mapping):
        keys = isinstance(wanted, Fields) or wanted.keys() == found.keys()
        return keys and all(_same(value, found[name]) for name, value in wanted.items())
    if isinstance(wanted, list) and isinstance(found, list):
        return len(wanted) == len(found) and all(map(_same, wanted, found))
    if isinstance(wanted, float) and isinstance(found, float):
        return math.isclose(wanted, found, rel_tol=_CLOSE) or all(map(math.isnan, (wanted, found)))
    return bool(wanted == found)


def _cell(row: Row, name: str) -> str:
    if name not in row:
        return ""
    value = row[name]
    if isinstance(value, str):  # in quotes, so that a space or the text NULL can be seen
        return json.dumps(value, ensure_ascii=False)
    return "NULL" if value is None else as_text(value)
