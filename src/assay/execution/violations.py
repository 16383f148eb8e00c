"""Stops an update whose rows break a fail rule, and shows the first of them."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Any

from pyspark.sql.types import BooleanType, StringType, StructField, StructType

from assay.errors import CodeError, UpdateError
from assay.execution.context import Work
from assay.execution.set_aside_rows import aside_condition
from assay.lake.change_feed import scan
from assay.lake.quarantine import SOURCE, with_source
from assay.lake.state import DataFile
from assay.logical import build, columns
from assay.logical.tree import Relation
from assay.pipeline.compiled import Check

_SHOWN_ROWS = 3
_SHOWN_LETTERS = 80


class RuleError(UpdateError):
    """Rows broke an `expect_or_fail`."""


def stop_if_broken(work: Work, files: Sequence[DataFile], flags: Mapping[str, Check]) -> None:
    """`flags` are columns of the files that are TRUE where a row breaks the rule."""
    hit = {name: check for name, check in flags.items() if any(f.filled(name) for f in files)}
    if hit:
        fields = [*work.table.stored_schema(), *(StructField(name, BooleanType()) for name in hit)]
        rows = scan(work.draft.store, files, StructType(fields).toNullable())
        broken = _not_set_aside(work, build.where(rows, build.any_of(map(build.column, hit))))
        if not work.table.set_aside or work.engine.count(broken):
            stop_on(work, broken, list(hit.values()))


def _not_set_aside(work: Work, rows: Relation) -> Relation:
    """Rows that land straight in a table are set aside only after its rules have judged them."""
    lands = any(flow.direct for flow in work.compiled.flows)
    for order in work.table.set_aside if lands else ():
        aside = build.is_true(aside_condition(order, work.table, work.draft.store))
        others = build.where(rows, build.call("not", aside))
        with suppress(CodeError):  # it is about another of the table's sources
            work.engine.schema(others)
            rows = others
    return rows


def stop_on(work: Work, rows: Relation, checks: Sequence[Check]) -> None:
    count = work.engine.count(rows)
    first = build.first(rows, columns.ORIGIN, _SHOWN_ROWS)
    sample = with_source(work.draft.store, first, work.draft.tables.values())
    texts = as_text(sample, [*work.compiled.schema.names, SOURCE, columns.RECORD])
    shown = work.engine.collect(texts).to_pylist()
    names = ", ".join(f"`{check.name}`" for check in checks)
    breaks = "1 row breaks" if count == 1 else f"{count:,} rows break"
    lines = [f"{breaks} the rule{'s' * (len(checks) > 1)} {names}:", *map(_line, shown)]
    raise RuleError(
        "\n".join(lines),
        hint="Mend the rule, or quarantine the rows with `assay set-aside`, and run again.",
        place=checks[0].place,
    )


def as_text(rows: Relation, names: Sequence[str]) -> Relation:
    return build.select(
        rows, [build.alias(build.cast(build.column(n), StringType()), n) for n in names]
    )


def describe(values: Iterable[tuple[str, str | None]]) -> str:
    return ", ".join(f"{name}={_brief(text)}" for name, text in values)


def _line(row: dict[str, Any]) -> str:
    origin = f"{row[SOURCE]}, record {row[columns.RECORD]}: " if row[SOURCE] else ""
    return f"  {origin}{describe((name, row[name]) for name in columns.visible(list(row)))}"


def _brief(text: str | None) -> str:
    if text is None:
        return "NULL"
    return text if len(text) <= _SHOWN_LETTERS else f"{text[:_SHOWN_LETTERS]}..."
