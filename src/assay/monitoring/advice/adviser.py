"""Gathers the advice on a pipeline's tables, except the topics that the settings silence."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from fnmatch import fnmatchcase

from assay.errors import AssayError
from assay.flows.context import PlanningContext
from assay.monitoring.advice.bronze import on_bronze
from assay.monitoring.advice.duplicates import on_duplicates
from assay.monitoring.advice.gold import on_gold
from assay.monitoring.advice.silver import on_silver
from assay.monitoring.advice.steps import Finding
from assay.monitoring.advice.types import on_inference, on_money
from assay.pipeline.compiled import CompiledTable
from assay.project.settings import AdviceSettings


def advise(
    compiled: Sequence[CompiledTable], planning: PlanningContext, settings: AdviceSettings
) -> list[tuple[str, Finding]]:
    """Each with its table's short name."""
    tables, advice = {table.name: table for table in compiled}, []
    for table in (table for table in compiled if settings.enabled and not table.dataset.sink):
        short = planning.namespace.shorten(table.name)
        names = (short, table.name, table.name.partition(".")[2])
        silent = {
            topic
            for topic, patterns in settings.silence.items()
            if any(fnmatchcase(name, pattern.lower()) for name in names for pattern in patterns)
        }
        found = list(_from_code(table, tables, planning))
        if "differing-duplicates" not in silent:
            with suppress(AssayError):  # a damaged lake is for `run` to report
                found += on_duplicates(table, planning)
        advice += [
            (short, replace(one, place=one.place or table.dataset.place))
            for one in found
            if one.topic not in silent
        ]
    return advice


def _from_code(
    table: CompiledTable, tables: Mapping[str, CompiledTable], planning: PlanningContext
) -> Iterator[Finding]:
    if table.layer == "bronze":
        yield from on_bronze(table)
    elif table.layer == "silver":
        yield from on_silver(table, tables)
    elif table.layer == "gold":
        yield from on_gold(table, tables, planning.namespace)
    yield from on_money(table, tables)
    yield from on_inference(table)
