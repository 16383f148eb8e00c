"""Types that go wrong quietly: money in floats, and what is guessed from CSV files."""

import re
from collections.abc import Iterator, Mapping

from pyspark.sql.types import DoubleType, FloatType

from assay.connectors.registry import connector_for
from assay.monitoring.advice.steps import Finding
from assay.pipeline.compiled import CompiledTable

_MONEY = set(
    """amount amt price revenue cost salary fee tax profit spend payment usd eur
    gbp""".split()  # noqa: SIM905
)
_MEASURES = set(
    """avg average mean median sd stddev std var rate ratio pct percent percentage share per index
    score margin growth change factor rain rainfall precipitation ml mg kg""".split()  # noqa: SIM905
)


def on_money(table: CompiledTable, tables: Mapping[str, CompiledTable]) -> Iterator[Finding]:
    """Only where the floats first appear, which is where to repair them."""
    inputs = [tables[name] for name in table.needs & tables.keys()]
    if (names := _float_money(table)) and not any(map(_float_money, inputs)):
        listed = ", ".join(f"`{name}`" for name in names)
        yield Finding("float-money", f"Floats cannot hold cents exactly. Use DECIMAL for {listed}.")


def on_inference(table: CompiledTable) -> Iterator[Finding]:
    for read in (read for flow in table.flows for read in flow.reads.values()):
        guessed = read.source.guessed_columns(read.schema)
        if guessed and not connector_for(read.request.format).reads_tables:
            yield Finding(
                "inferred-csv",
                f"The type of `{guessed[0]}` is guessed from {read.request}, and other files may "
                "give another. Declare a schema, or read text and cast it in silver.",
            )


def _float_money(table: CompiledTable) -> list[str]:
    floats = [one.name for one in table.schema if isinstance(one.dataType, DoubleType | FloatType)]
    return [name for name in floats if _words(name) & _MONEY and not _words(name) & _MEASURES]


def _words(name: str) -> set[str]:
    return {word.lower() for word in re.findall("[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name)}
