"""What one counting query looks at, and what its result means."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from pyspark.sql.types import StringType

from assay.errors import Place
from assay.execution.dropped_rows.chains import Chain
from assay.execution.dropped_rows.conditions import attributes, labels_in, path_of
from assay.logical import build, columns, driving_path, tree
from assay.logical.build import alias, call, column, literal
from assay.logical.tree import Expression, Relation

COMPUTED_KEY = columns.PREFIX + "joined_on_"
"""With a number and the name of the column that it is computed from."""
ROW_NUMBER = columns.PREFIX + "driving_row"
"""A constant, until a count needs to tell the driving rows apart."""
MATCHED = columns.PREFIX + "matched"

_MATCHES = columns.PREFIX + "matches"
_HIGHEST_LIMIT = 2**31 - 1


@dataclass(frozen=True)
class Join:
    """A join that can lose rows, described as the user wrote it."""

    other: str
    place: Place | None
    keys: Sequence[Expression]
    pairs: Relation | None = None
    """Its rows with ROW_NUMBER and MATCHED, if an earlier join may have repeated driving rows."""

    def wholly_lost(self) -> Relation | None:
        """The driving rows that came to the join, and of which it let no pair through."""

        def numbered(node: Relation) -> None:
            for made in node.with_columns.aliases:
                if made.name[0] == ROW_NUMBER:
                    made.expr.CopyFrom(call("monotonically_increasing_id"))

        if self.pairs is None:
            return None
        matches = alias(call("count_if", build.is_true(column(MATCHED))), _MATCHES)
        by_row = build.aggregate(tree.rewrite(self.pairs, numbered), [ROW_NUMBER], [matches])
        return build.where(by_row, call("==", column(_MATCHES), build.long(0)))

    @property
    def key_names(self) -> list[str]:
        names = (path_of(attributes(key)[0])[-1] for key in self.keys)
        return [re.sub(rf"^{COMPUTED_KEY}\d+_", "", name) for name in names]


@dataclass(frozen=True)
class Count:
    rows: Relation
    lost: Expression = field(default_factory=lambda: literal(True))
    """It is true for the rows that the query drops."""
    filtered: bool = False
    """They count as filtered."""
    join: Join | None = None
    """They count as unmatched by this join."""
    allowance: int = 0
    """For pairs, of which the query itself may never make most: how many budgets they may take.

    A count with nothing else to say only finds out whether the counts after it are affordable.
    """
    chain: Chain | None = None
    """Counts that have the same one may be made together."""

    def query(self, budget: int) -> Relation:
        """One row, with `lost`, the `example` of a key, and whether the count was `cut` short."""
        most = min(self.allowance * budget, _HIGHEST_LIMIT)
        rows = build.limit(self.rows, most) if self.allowance else self.rows
        measures = {
            "cut": call("==", build.count(), build.long(most or -1)),
            "lost": call("count", build.flag(self.lost)),
        }
        if self.join and self.join.keys:
            texts = (
                call("coalesce", build.cast(key, StringType()), literal("NULL"))
                for key in self.join.keys
            )
            text = call("concat_ws", literal(", "), *texts)
            whole = build.all_of([self.lost, *(call("isnotnull", key) for key in self.join.keys)])
            least = (call("min", call("when", test, text)) for test in (whole, self.lost))
            measures["example"] = call("coalesce", *least)
        return build.aggregate(rows, [], map(alias, measures.values(), measures))


def needed(counts: Sequence[Count], *, joins: bool, filters: bool) -> list[Count]:
    """The counts that were asked for, and those that check whether they are affordable."""
    kept: list[Count] = []
    below_filter = False
    for count in reversed(counts):
        asked = (joins and count.join) or (filters and count.filtered)
        # Only a filter above spares the query from comparing every pair itself.
        guards = kept and count.allowance and (count.allowance == 1 or below_filter)
        below_filter |= count.filtered
        if asked or guards:
            kept.append(count)
    return kept[::-1]


def name_of(rows: Relation) -> str:
    """Its tables, or else its alias."""
    tables = [scan.name for scan in driving_path.driving_scans(rows) if scan.kind == "table"]
    if not tables and len(ends := driving_path.ends(rows)) == 1 and ends[0].HasField("aggregate"):
        return name_of(ends[0].aggregate.input)
    names = [name.rpartition(".")[2] for name in tables] or list(labels_in(rows))
    return ", ".join(name for name in dict.fromkeys(names) if not name.startswith("__"))
