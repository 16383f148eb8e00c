"""Runs the counts of a query's filters and joins, for no more than the query itself may cost."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import groupby
from typing import Any

from assay.errors import AssayError
from assay.execution.context import ExecutionContext, Materialized
from assay.execution.dropped_rows.counter import Counter
from assay.execution.dropped_rows.counts import Count, needed
from assay.execution.dropped_rows.stages import Bind, Stages
from assay.execution.dropped_rows.volatility import is_staged, unstaged
from assay.lake.journal.journal import UnmatchedRows
from assay.logical import build, columns, tree
from assay.logical.scans import Scan
from assay.project.secrets import redact

FREE_PAIRS = 1_000_000
PAIRS_PER_ROW = 16
"""A count reads only the columns that it tests, so a pair costs it far less than a row costs."""
JOINS_PER_PROOF = 3
"""Looking through the output's origins costs about as much as counting for so many joins."""

_SHORTEST_CHAIN = 3
_EXAMPLE_LETTERS = 60

_Found = dict[str, Any]


@dataclass
class DroppedRowQueries:
    context: ExecutionContext
    counter: Counter
    bind: Bind
    stages: Stages
    filtered: int = 0

    @property
    def is_complete(self) -> bool:
        """Whether it can count all that the filters leave out. Bind the query before asking."""
        return not self.counter.incomplete and not any(map(self._is_lost, self.counter.counts))

    def run(self, rows: int, *, joins: bool = True, filters: bool = True, exact: bool) -> None:
        """`rows` is how many the query reads and gives. It is `exact` if a balance rests on it."""
        counts = [count for count in self.counter.counts if not self._is_lost(count)]
        wanted = needed(counts, joins=joins, filters=filters)
        cause = "" if self.is_complete else "a random or Python function would have to run again"
        try:
            for count, found in self._results(wanted, FREE_PAIRS + PAIRS_PER_ROW * rows):
                if found["cut"]:
                    cause = "that would cost more than the query"
                    break
                self._add(count, found)
        except AssayError as error:  # on rows that the query itself never looks at
            if exact:
                raise
            cause = f"counting them failed: {error.message.splitlines()[0].rstrip('.')}"
        if cause:
            table = self.context.compiled.name.rpartition(".")[2]
            note = f"{table}: some filtered or unmatched rows are not counted, as {cause}."
            self.context.notes += [] if note in self.context.notes else [note]

    def _is_lost(self, count: Count) -> bool:
        """Whether it needs staged rows that there are not."""
        if not self.stages.given_up or not any(map(is_staged, tree.walk(count.rows))):
            return False
        return self.counter.volatility.varies(unstaged(count.query(1)))

    def _results(self, counts: Sequence[Count], budget: int) -> Iterator[tuple[Count, _Found]]:
        for chain, group in groupby(counts, lambda count: count.chain):
            each = list(group)
            if chain and len(each) >= _SHORTEST_CHAIN:
                # It fails if, for one, a filter names a column that a select has left out.
                with suppress(AssayError):
                    rows, lost = chain.marked()
                    together = Count(rows, lost, filtered=True)
                    yield together, self._ask(together, budget)
                    continue
            yield from ((count, self._ask(count, budget)) for count in each)

    def _ask(self, count: Count, budget: int) -> _Found:
        given_up = self.stages.given_up
        query = self.bind(count.query(budget))
        if self.stages.given_up != given_up:
            raise AssayError("The staged rows could not be read in their place.")
        found: _Found = self.context.engine.collect(query).to_pylist()[0]
        return found

    def _add(self, count: Count, found: _Found) -> None:
        self.filtered += found["lost"] if count.filtered else 0
        if count.join and found["lost"]:
            whole = count.join.wholly_lost()
            driving = (
                found["lost"] if whole is None else self.context.engine.count(self.bind(whole))
            )
            self.context.row_counter.unmatched += driving
            self.context.row_counter.joins.append(
                UnmatchedRows(
                    other=count.join.other,
                    place=str(count.join.place or ""),
                    count=driving,
                    pairs=found["lost"],
                    keys=tuple(count.join.key_names),
                    # Cutting first could leave the start of a secret.
                    example=redact(found.get("example") or "")[:_EXAMPLE_LETTERS],
                )
            )


def each_came_out_once(context: ExecutionContext, output: Materialized, rows_in: int) -> bool:
    """Then no join has lost a row."""
    if output.count != rows_in or any(f.lacks_origins for f in output.files):
        return False
    return context.engine.count(build.aggregate(output.rows, columns.ORIGIN)) == rows_in


def stored_rows(context: ExecutionContext, inputs: Sequence[Scan]) -> int:
    """How many rows a query may read."""
    tables = context.transaction.tables
    kept = (
        context.table.rows(columns.kept_from(one.name)) for one in inputs if one.kind == "source"
    )
    return sum(kept) + sum(tables[one.name].rows() for one in inputs if one.name in tables)
