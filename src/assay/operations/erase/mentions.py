"""Finds erased values in the conditions of expectations and set-asides, which the journal keeps.

A constant counts as theirs if the erased rows hold it, and no other row of the named table does.
"""

import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql.types import BinaryType

from assay.errors import CodeError
from assay.lake.journal.journal import Stamp
from assay.lake.state import SetAside, TableState
from assay.logical import build, columns
from assay.logical.build import call, column
from assay.logical.tree import Relation
from assay.operations.erase.matches import by_origin, meeting
from assay.planner.workspace import Workspace
from assay.repair.plan import landed_parts

# Tried one by one, as a line of Python holds SQL's quotes within its own.
_CONSTANTS = (r"'([^']+)'", r'"([^"]+)"', r"(?<![\w.'\"-])(\d+)(?![\w.'\"-])")
_TELLING = 4
"""A shorter constant, such as the 0 of `amount > 0`, counts only if the erasure names it too."""


@dataclass(frozen=True)
class Mentions:
    values: frozenset[str]
    rules: tuple[tuple[str, str], ...]
    """Each table and expectation whose condition has ever held one."""


def find(workspace: Workspace, stamp: Stamp, table: TableState, where: str) -> Mentions:
    lake = workspace.planning.lake
    expectations = {
        *stamp.rules,
        *(r for entry in lake.journal.entries() for r in entry.stamp.rules),
    }
    orders = [order for one in lake.snapshot.tables.values() for order in one.set_aside]
    written = _constants(
        [*(expectation.condition for expectation in expectations), *(o.where or "" for o in orders)]
    )
    telling = {one for one in written if len(one) >= _TELLING} | (written & _constants([where]))
    values = _held(workspace, table, where, telling)
    values -= _held(workspace, table, f"NOT coalesce(({where}\n), false)", values)
    naming = {(one.table, one.rule) for one in expectations if values & _constants([one.condition])}
    return Mentions(frozenset(values), tuple(sorted(naming)))


def blanked(
    workspace: Workspace, table: TableState, found: Mentions, erased: pa.Table
) -> TableState:
    orders = (_blanked(workspace, table, order, found, erased) for order in table.set_aside)
    return table.but(set_aside=tuple(orders))


def _blanked(
    workspace: Workspace, table: TableState, order: SetAside, found: Mentions, erased: pa.Table
) -> SetAside:
    """A constant that decides rows of other origins than `erased` is a bound, and stays."""
    where = order.where or ""
    for pattern in _CONSTANTS:
        where = re.sub(pattern, lambda one: _blank(one, found), where)
    if not order.where or where == order.where:
        return order
    differs = f"coalesce(({order.where}\n), false) <> coalesce(({where}\n), false)"
    for part in (*landed_parts(table), *map(columns.aside_from, landed_parts(table))):
        held = columns.QUARANTINE if part == columns.aside_from(columns.ROWS) else part
        with suppress(CodeError):  # the columns of another of the table's sources
            rows = meeting(workspace, table, held, table.files_of(held), differs)
            if workspace.planning.engine.count(by_origin(rows, erased, "left_anti")):
                return order
    return order.but(where=where)


def _blank(constant: re.Match[str], found: Mentions) -> str:
    if _plain(constant[1]) not in found.values:
        return constant[0]
    return "NULL" if constant[0].isdigit() else "'<erased>'"


def _constants(conditions: Iterable[str]) -> set[str]:
    found = (one for text in conditions for form in _CONSTANTS for one in re.findall(form, text))
    return set(filter(None, map(_plain, found)))


def _plain(constant: str) -> str:
    return constant.strip().lower() if constant.strip("% ") else ""


def _held(workspace: Workspace, table: TableState, where: str, values: set[str]) -> set[str]:
    """Those that stand, as whole words, in the rows that meet the condition."""
    missing = set(values)
    for part in (columns.ROWS, columns.QUARANTINE):
        if not missing:
            break
        rows = _as_text(meeting(workspace, table, part, table.files_of(part), where), table)
        for batch in workspace.planning.engine.stream(rows).batches:
            text = pc.utf8_lower(batch.column(0))
            missing -= {
                value
                for value in missing
                if pc.any(pc.match_substring_regex(text, _as_word(value))).as_py()
            }
    return values - missing


def _as_word(value: str) -> str:
    """A `%` at its edge is that of LIKE."""
    start = r"(^|\W)" * value[0].isalnum()
    return start + re.escape(value.strip("%")) + r"(\W|$)" * value[-1].isalnum()


def _as_text(rows: Relation, table: TableState) -> Relation:
    """Bytes need not be UTF-8, and a cast of those that are not would stop the erasure."""
    schema = table.visible_schema()
    plain = [column(one.name) for one in schema if "binary" not in one.dataType.simpleString()]
    raw = [column(one.name) for one in schema if one.dataType == BinaryType()]
    decoded = [call("decode", one, build.literal("ISO-8859-1")) for one in raw]
    values = call("struct", build.literal(""), *plain, *decoded)
    return build.select(rows, [build.alias(call("string", values), "text")])
