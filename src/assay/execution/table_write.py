"""The one way to change a table's rows, for pipelines, scripts and erasure alike."""

from collections.abc import Callable, Iterator, Set
from contextlib import contextmanager
from typing import TypeVar, get_args

from assay.engine.engine import Engine
from assay.execution.context import ExecutionContext
from assay.lake.journal.journal import Mode
from assay.lake.transaction import Transaction
from assay.pipeline.compiled import CompiledTable

Result = TypeVar("Result")


class ReadAgain(Exception):  # noqa: N818
    """Reading found a new column or a file to hold, so the table's write must start over."""


@contextmanager
def table_write(
    engine: Engine,
    transaction: Transaction,
    table: CompiledTable,
    functions: Set[str],
    mode: Mode | None = None,
) -> Iterator[ExecutionContext]:
    """At its end the row counts must balance, and they go into the transaction.

    Without a `mode`, the ledger gets the most thorough one of the flows that have run.
    """
    stored = transaction.tables.get(table.name)
    context = ExecutionContext(engine, transaction, table, functions)
    yield context
    counter = context.row_counter
    ran = [] if mode else [one for one in get_args(Mode) if one in context.modes]
    if ran or counter.rows_in or counter.read or counter.removed:
        gained = context.table.rows() - (stored.rows() if stored else 0)
        mode = ran[-1] if ran else mode or "incremental"
        transaction.row_counts.append(counter.balanced(table, mode, gained))


def with_rereads(transaction: Transaction, write: Callable[[], Result]) -> Result:
    """Repeat a write, from the tables as they were, until its sources have nothing to add."""
    before = dict(transaction.tables)
    while True:
        try:
            return write()
        except ReadAgain:
            transaction.tables.clear()
            transaction.tables.update(before)
