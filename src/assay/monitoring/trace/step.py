"""One step of a trace: from rows that a flow made, to the rows of its inputs."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cached_property

from dateutil.parser import isoparse
from pyspark.sql.types import DoubleType, FloatType

from assay.execution.context import Materialized
from assay.logical import build, columns, driving_path, functions, keys, tree
from assay.logical.build import alias, call, column
from assay.logical.scans import Scan, is_streaming, scan_of
from assay.logical.tree import Expression, Relation
from assay.monitoring.lineage import Lineage, lineage_of
from assay.monitoring.trace.bounds import key_bounds
from assay.monitoring.trace.inputs import FlowInputs, rejected_rows, with_same
from assay.monitoring.trace.tagger import TAGS, TAGS_TYPE, OpaqueError, Tagger, tag_of
from assay.pipeline.fingerprints.code import has_other_code


@dataclass(frozen=True)
class InputRows:
    """Rows of a scan that went into the chosen rows, or that would have."""

    scan: Scan
    rows: Materialized
    rejected: bool = False


@dataclass
class TraceStep:
    inputs: FlowInputs
    chosen: Materialized
    materialize: Callable[[Relation], Materialized]
    caveats: set[str] = field(default_factory=set)
    _streamed: dict[str, Materialized] = field(default_factory=dict)
    """For each scan that the chosen rows have their origins from, its rows of those origins."""

    def input_rows(self) -> Iterator[InputRows]:
        flow = self.inputs.flow
        if has_other_code(flow, self.inputs.state):
            self.caveats.add("its code has changed since it ran, and the current code was followed")
        on_path = driving_path.ends(flow.plan) if self._has_origins() else []
        nodes = [node for node in tree.walk(flow.plan) if scan_of(node)]
        driving = [any(node is end for end in on_path) for node in nodes]
        for scan, drives in zip(flow.inputs, driving, strict=True):
            if drives and scan.key not in self._streamed:
                self._streamed[scan.key] = self._of_same_origins(scan)
                yield InputRows(scan, self._streamed[scan.key])
        if self._streamed:
            self._add_path_caveats()
        for place, scan in enumerate(flow.inputs):
            if not driving[place]:
                yield from self._by_plan(place, scan, driving)

    def _has_origins(self) -> bool:
        plan = self.inputs.flow.plan
        joins = (node.join for node in driving_path.walk(plan) if tree.kind(node) == "join")
        ends = [scan_of(end) for end in driving_path.ends(plan)]
        return (
            not any(file.lacks_origins for file in self.chosen.files)
            and all(scan and scan.kind in ("table", "source") for scan in ends)
            and not any(is_streaming(join.left) and is_streaming(join.right) for join in joins)
        )

    def _of_same_origins(self, scan: Scan) -> Materialized:
        rows = self.inputs.read(scan, self.chosen.bounds(*columns.ORIGIN))
        origin = [*map(column, columns.ORIGIN)]
        return self.materialize(keys.matching(rows, origin, self.chosen.rows, columns.ORIGIN))

    def _add_path_caveats(self) -> None:
        if any(map(functions.sees_other_rows, driving_path.walk(self.inputs.flow.plan))):
            self.caveats.add("it has a window function, which also saw rows that are not listed")
        if self.inputs.flow.flow.cdc:
            self.caveats.add(
                "it is a CDC target, so earlier and quarantined changes are not listed"
            )
        if not any(rows.count for rows in self._streamed.values()):
            self.caveats.add("the rows that it read are no longer stored")

    def _by_plan(self, place: int, scan: Scan, driving: Sequence[bool]) -> Iterator[InputRows]:
        flow, workspace = self.inputs.flow, self.inputs.workspace
        shorten = workspace.planning.namespace.shorten
        label = "input" if scan.kind == "source" else shorten(scan.name)
        stored = self.inputs.place(scan)
        tagger = Tagger(workspace.compiler.catalog.schema, self.caveats)
        try:
            plan = tagger.tagged(_with_driving_scans(flow.plan, driving), place)
        except OpaqueError as error:
            self.caveats.add(f"it reads {label} through {error}, and those rows are not listed")
            return
        if stored is None:
            self.caveats.add(f"it reads {label}, whose rows have no origins")
            return
        self._add_input_caveats(scan, label, stored[0].part(stored[1]).changed)
        bounds = {} if self._streamed else key_bounds(flow, self._lineage, scan, self.chosen)
        tag = tag_of(scan.schema)
        rows = self.inputs.read(scan, bounds)
        tagged = build.with_columns(rows, {TAGS: call("array", tag)})
        made = self._recomputed(plan, tagged, exact=True)
        yield InputRows(scan, self._tagged_in(made, rows, tag))
        if scan.kind == "table" and (rejected := rejected_rows(workspace, stored[0], bounds)):
            names = scan.schema.names
            both = [
                build.select(rows, [*names, alias(build.null(TAGS_TYPE), TAGS)]),
                build.select(rejected, [*names, alias(call("array", tag), TAGS)]),
            ]
            made = self._recomputed(plan, build.union(both), exact=False)
            yield InputRows(scan, self._tagged_in(made, rejected, tag), rejected=True)

    def _add_input_caveats(self, scan: Scan, label: str, changed: int) -> None:
        made_in = self.chosen.bounds(columns.ENTRY).get(columns.ENTRY, (0, 0))[0]
        looked_up = self._streamed and self.inputs.flow.streaming and changed > int(made_in)
        if looked_up or self.inputs.has_unread_rows(scan):
            self.caveats.add(f"{label} has changed since, and its rows are listed as they are now")
        if self.inputs.flow.volatile:
            self.caveats.add("it calls a random or Python function, which was called again")

    def _recomputed(self, plan: Relation, tagged: Relation, *, exact: bool) -> Relation:
        """The chosen rows, recomputed with their tags."""

        def rows_of(scan: Scan) -> Relation:
            if TAGS in scan.schema.names:
                return tagged
            return self._streamed[scan.key].rows if scan.driving else self.inputs.read(scan, {})

        made = self.inputs.bound_plan(plan, rows_of, self._landed())
        if self._streamed:
            return made
        identifying = [one.name for one in self._lineage if one.inputs and not one.aggregated]
        if not exact:
            return self._matching_chosen(made, identifying)
        alike = self.materialize(self._matching_chosen(made, identifying))
        if alike.count > self.chosen.count:
            computed = [one.name for one in self._lineage if one.inputs or one.aggregated]
            alike = self.materialize(self._matching_chosen(alike.rows, computed))
        if alike.count != self.chosen.count:
            more = alike.count > self.chosen.count
            self.caveats.add(
                "other rows have the same values as those chosen, and were traced too"
                if more
                else "its query no longer gives some of the chosen rows"
            )
        return alike.rows

    def _matching_chosen(self, made: Relation, names: Sequence[str]) -> Relation:
        stored = {own.name.lower(): own for own in self.inputs.table.visible_schema()}
        values = []
        for own in (stored[name.lower()] for name in names if name.lower() in stored):
            # Sums of doubles differ in their last digits from one run to the next.
            data_type = FloatType() if isinstance(own.dataType, DoubleType) else own.dataType
            values.append(keys.comparable(build.cast(column(own.name), data_type), data_type))
        if not values:
            return made
        return with_same(made, keys.exact_hash(values), self.chosen.rows, keys.exact_hash(values))

    def _tagged_in(self, made: Relation, rows: Relation, tag: Expression) -> Materialized:
        return self.materialize(with_same(rows, tag, made, call("explode", column(TAGS))))

    def _landed(self) -> datetime | None:
        """In a stream, the clock is the time at which a row landed."""
        bounds = self.chosen.bounds(columns.LANDED).get(columns.LANDED)
        return isoparse(f"{bounds[0]}Z") if bounds and self.inputs.flow.streaming else None

    @cached_property
    def _lineage(self) -> list[Lineage]:
        return lineage_of(self.inputs.flow.plan, self.inputs.workspace.compiler.catalog.schema)


def _with_driving_scans(plan: Relation, driving: Sequence[bool]) -> Relation:
    result = tree.copy(plan)
    pairs = [(node, scan) for node in tree.walk(result) if (scan := scan_of(node))]
    for (node, scan), drives in zip(pairs, driving, strict=True):
        tree.replace(node, replace(scan, driving=drives).relation())
    return result
