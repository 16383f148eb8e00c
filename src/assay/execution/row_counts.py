"""Counts what becomes of a table's rows, and refuses counts that do not balance."""

from collections import Counter
from dataclasses import dataclass, field

from assay.errors import UpdateError
from assay.lake.journal.journal import ExpectationCounts, LostValues, Mode, RowCounts, UnmatchedRows
from assay.pipeline.compiled import CompiledTable


@dataclass
class RowCounter:
    """Each term is counted on its own. None is ever taken as what the others leave."""

    rows_in: int = 0
    read: int = 0
    written: int = 0
    quarantined: int = 0
    filtered: int = 0
    late: int = 0
    removed: int = 0
    unmatched: int = 0
    checked: int = 0
    ties: int = 0
    lost: list[LostValues] = field(default_factory=list)
    joins: list[UnmatchedRows] = field(default_factory=list)
    reasons: Counter[str] = field(default_factory=Counter)
    broken: Counter[str] = field(default_factory=Counter)

    def balanced(self, table: CompiledTable, mode: Mode, gained: int) -> RowCounts:
        """`gained` is how many more rows the table's files hold than before."""
        if self.read != self.written + self.quarantined + self.filtered:
            raise unbalanced(
                f"{self.read:,} rows were read, but {self.written:,} written, "
                f"{self.quarantined:,} quarantined and {self.filtered:,} filtered"
            )
        if gained != self.written - self.removed:
            raise unbalanced(
                f"{self.written:,} rows were written and {self.removed:,} removed, "
                f"but the table gained {gained:,}"
            )
        counts = {
            name: value for name, value in vars(self).items() if name in RowCounts.model_fields
        }
        rules = [
            ExpectationCounts(
                rule=c.name, action=c.action, passed=self.checked - broken, failed=broken
            )
            for c in table.expectations
            if c.own
            for broken in [self.broken[c.name]]
        ]
        return RowCounts(
            **{**counts, "reasons": dict(+self.reasons)},
            table=table.name,
            mode=mode,
            rules=tuple(rules),
        )


def unbalanced(counts: str) -> UpdateError:
    return UpdateError(
        f"The rows do not balance: {counts}.",
        hint="Nothing is lost. If a second run says the same, report it as a fault in Assay.",
    )
