"""`ledger()` and `rule_results()`: the journal's counts, as rows."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, get_args

import pyarrow as pa
from pyspark.sql.pandas.types import to_arrow_schema
from pyspark.sql.types import StructType

from assay.lake.journal import event_log
from assay.lake.journal.journal import Entry, ExpectationCounts, Mode, RowCounts, UnmatchedRows
from assay.logical import build
from assay.logical.tree import Relation
from assay.project.names import Namespace
from assay.sql.types import parse_schema

_COUNTS = ("read", "written", "quarantined", "filtered", "late", "removed")
_OTHERS = ("rows_in", "ties", "unmatched")


def combined(row_counts: Sequence[RowCounts]) -> RowCounts:
    """One table's row counts, summed: a backlog lands in several commits of the same update."""
    expectations: dict[tuple[str, str], list[ExpectationCounts]] = defaultdict(list)
    for account in row_counts:
        for count in account.rules:
            expectations[count.rule, count.action].append(count)
    return row_counts[0].but(
        **{name: sum(getattr(a, name) for a in row_counts) for name in (*_OTHERS, *_COUNTS)},
        joins=_by_join(one for account in row_counts for one in account.joins),
        lost=tuple(lost for account in row_counts for lost in account.lost),
        mode=max((account.mode for account in row_counts), key=get_args(Mode).index),
        reasons=dict(sum((Counter(account.reasons) for account in row_counts), Counter())),
        rules=tuple(
            counts[0].but(
                passed=sum(c.passed for c in counts), failed=sum(c.failed for c in counts)
            )
            for counts in expectations.values()
        ),
    )


def _by_join(losses: Iterable[UnmatchedRows]) -> tuple[UnmatchedRows, ...]:
    """A stream may run in slices. The first example stays."""
    joins: dict[UnmatchedRows, UnmatchedRows] = {}
    for one in losses:
        first = joins.get(join := one.but(count=0, pairs=0, example=""))
        joins[join] = (
            first.but(count=first.count + one.count, pairs=first.pairs + one.pairs)
            if first
            else one
        )
    return tuple(joins.values())


def by_update(entries: Iterable[Entry]) -> list[tuple[int, RowCounts]]:
    grouped: dict[tuple[int, str], list[RowCounts]] = defaultdict(list)
    for entry in entries:
        for counts in entry.accounts:
            grouped[entry.stamp.update, counts.table].append(counts)
    return [(update, combined(row_counts)) for (update, _), row_counts in grouped.items()]


@dataclass(frozen=True)
class JournalView:
    """A table function over the journal."""

    columns: str
    records: Callable[[Iterable[Entry], Namespace], Iterable[dict[str, Any]]]
    """Keys that are not among the columns are ignored."""

    @property
    def schema(self) -> StructType:
        return parse_schema(self.columns)

    def rows(self, entries: Iterable[Entry], namespace: Namespace) -> Relation:
        types = to_arrow_schema(self.schema, timezone="UTC")
        return build.local(
            pa.Table.from_pylist(list(self.records(entries, namespace)), types), self.schema
        )


def _ledger(entries: Iterable[Entry], namespace: Namespace) -> Iterator[dict[str, Any]]:
    for update, account in by_update(entries):
        counts = {f"rows_{name}": getattr(account, name) for name in _COUNTS}
        key = {"update_id": update, "table_name": namespace.shorten(account.table)}
        yield {**dict(account), **key, **counts, "rows_unmatched": account.unmatched}


def _rule_results(entries: Iterable[Entry], namespace: Namespace) -> Iterator[dict[str, Any]]:
    for update, counts in by_update(entries):
        for count in counts.rules:
            yield {
                "update_id": update,
                "table_name": namespace.shorten(counts.table),
                **dict(count),
            }


_KEY = "update_id BIGINT, table_name STRING"
_ROWS = ", ".join(f"rows_{name} BIGINT" for name in _COUNTS)
VIEWS = {
    "ledger": JournalView(
        f"{_KEY}, {_ROWS}, mode STRING, rows_in BIGINT, ties BIGINT, rows_unmatched BIGINT", _ledger
    ),
    "rule_results": JournalView(
        f"{_KEY}, rule STRING, action STRING, passed BIGINT, failed BIGINT", _rule_results
    ),
    "event_log": JournalView(event_log.COLUMNS, event_log.events),
}
