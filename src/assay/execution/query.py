"""Runs a flow's query on some of its input, and accounts for every row of it."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

from assay.execution import file_layout
from assay.execution.context import Work
from assay.execution.dropped_rows.counter import Counter
from assay.execution.dropped_rows.queries import (
    JOINS_PER_PROOF,
    Counting,
    each_came_out_once,
    stored_rows,
)
from assay.execution.dropped_rows.stages import Bind, Stages
from assay.execution.dropped_rows.volatility import Volatility
from assay.execution.expectations import deliver
from assay.execution.origins import Marker, Tracer
from assay.logical import clock, columns
from assay.logical.build import column
from assay.logical.functions import is_volatile
from assay.logical.keys import not_matching
from assay.logical.scans import Leaf, bind
from assay.logical.tree import Expression, Relation
from assay.pipeline.compiled import CompiledFlow
from assay.pipeline.shapes import Form


@dataclass(frozen=True)
class FlowRun:
    work: Work
    flow: CompiledFlow
    whole: Callable[[Leaf], Relation]
    """All the stored rows of a leaf."""
    stages: Stages = field(default_factory=Stages)
    salt: str = ""

    @property
    def plan(self) -> Relation:
        # A stream that is computed whole must stamp its old rows as it did before.
        landing = self.flow.direct or self.flow.shape.form is not Form.ROWS
        return clock.set_clock(
            self.flow.plan, self.work.now, self.work.compiled.judged, landing=landing
        )

    def binder(self, driving: Callable[[Leaf], Relation]) -> Callable[[Relation], Relation]:
        """Gives a traced plan these rows where they drive it, and all rows where it looks up."""

        def rows(leaf: Leaf) -> Relation:
            return (
                leaf.fitted(self.in_time(leaf, driving(leaf))) if leaf.driving else self.whole(leaf)
            )

        return self.stages.binder(self.work, lambda plan: bind(plan, rows))

    def in_time(self, leaf: Leaf, stored: Relation) -> Relation:
        """A view never sees the rows that it has quarantined as late. A stream marks them."""
        late = self.work.late
        if late is None or not leaf.streaming or self.flow.shape.form is Form.ROWS:
            return stored
        return not_matching(stored, [*map(column, columns.ORIGIN)], late, columns.ORIGIN)

    def tracer(self, mark: Marker, group: Callable[[Relation], Relation] | None = None) -> Tracer:
        late = self.work.late if self.flow.shape.form is Form.ROWS else None
        return Tracer(self.work.schema_of, mark, group, late=late)

    def counting_tracer(self, mark: Marker, group: Bind | None = None) -> Tracer:
        """For the pass that gives the rows. Its plans need a `binder`."""
        return replace(self.tracer(mark, group), counter=self._counter())

    def deliver(
        self,
        tracer: Tracer,
        traced: Relation,
        with_rows: Callable[[Relation], Relation],
        rows_in: Callable[[], int],
        cluster: Expression | None = None,
    ) -> None:
        """`rows_in` says how many rows went in, once they have been read."""
        work, output = self.work, with_rows(traced)
        counting = Counting(work, tracer.counter or self._counter(), with_rows, self.stages)
        from_output = tracer.reshaped or tracer.joins or not counting.is_complete
        volatile = self.flow.volatile and is_volatile(output, work.functions)
        spooled = work.spool(output) if from_output or volatile else None
        if spooled:
            output, cluster = spooled.rows, file_layout.like(spooled.files)
        deliver(work, self.flow, output, self.flow.schema, rows_in, cluster)
        none_lost = (
            spooled is not None
            and not tracer.reshaped
            and sum(bool(count.join) for count in counting.counter.counts) >= JOINS_PER_PROOF
            and each_came_out_once(work, spooled, rows_in())
        )
        size = rows_in() + stored_rows(work, self.flow.inputs) + (spooled.count if spooled else 0)
        counting.run(size, joins=not none_lost, exact=not from_output)
        work.tally.rows_in += rows_in()
        work.tally.read += (
            spooled.count + counting.filtered if spooled and from_output else rows_in()
        )
        work.tally.filtered += counting.filtered

    def count_unmatched(self, tracer: Tracer, with_rows: Bind, rows: int = 0) -> None:
        """For a traced query that is accounted for from its output on, which has so many `rows`."""
        counting = Counting(self.work, tracer.counter or self._counter(), with_rows, self.stages)
        counting.run(rows + stored_rows(self.work, self.flow.inputs), filters=False, exact=False)

    def _counter(self) -> Counter:
        return Counter(self.work.schema_of, Volatility(self.work.functions, self.flow.volatile))
