"""Tells from a query's shape how much of it must run again when its input changes."""

from assay.flows.incremental import allowed
from assay.logical import driving_path, functions, operators, sorts, tree
from assay.logical.refresh_keys import obstacle_at, obstacle_in, refresh_key_of
from assay.logical.resolver import Resolver
from assay.logical.scans import Scan, is_streaming, scan_of, scans_in
from assay.logical.tree import Relation
from assay.pipeline.compiled import FlowKind, Shape


def shape_of(plan: Relation, resolver: Resolver, *, volatile: bool) -> Shape:
    if _is_row_stream(plan):
        driving = driving_path.driving_scans(plan)
        return Shape(FlowKind.APPEND, tuple(driving), _others(plan, driving))
    refresh_key = (
        "it calls a random or Python function" if volatile else refresh_key_of(plan, resolver)
    )
    if isinstance(refresh_key, str):
        return full(plan, refresh_key)
    if why := allowed.unlisted_in(plan) or _relied_on_order(plan):
        # A stream's windows are still told apart, as expectations and sinks wait for each to close.
        windowed = refresh_key.kind == "aggregate" and is_streaming(plan)
        driving = driving_path.driving_scans(refresh_key.source(plan))
        closing = Shape(
            FlowKind.INCREMENTAL,
            tuple(driving),
            tuple(scans_in(plan)),
            why,
            refresh_key=refresh_key,
        )
        return closing if windowed else full(plan, why)
    source = refresh_key.source(plan)
    driving, joined = (
        driving_path.driving_scans(source),
        [] if refresh_key.deduplicates else _joined(source),
    )
    others = _others(plan, [*driving, *joined])
    if refresh_key.deduplicates and any(scan.streaming for scan in others):
        return full(plan, "it drops duplicates from a join of streams")
    return Shape(
        FlowKind.INCREMENTAL,
        tuple(driving),
        others,
        "its changes cannot be followed row by row",
        tuple(joined),
        refresh_key,
    )


def full(plan: Relation, why: str) -> Shape:
    return Shape(FlowKind.FULL, (), tuple(scans_in(plan)), why)


def lands_directly(plan: Relation) -> bool:
    """Whether the query needs each record of its one source only while that record is read."""
    return [scan.kind for scan in scans_in(plan)] == ["source"] and not obstacle_in(plan)


def is_one_pass(plan: Relation) -> bool:
    """Whether one output row comes of each input row, so that nothing else has to be counted."""
    counted = operators.FILTERS | operators.RANDOM | operators.MULTIPLIES | operators.UNKNOWN
    return all(
        len(tree.inputs(node)) <= 1
        and tree.kind(node) not in counted | {"with_watermark"}
        and not functions.generates(node)
        for node in tree.walk(plan)
    )


def _is_row_stream(plan: Relation) -> bool:
    if not is_streaming(plan):
        return False
    if any(
        obstacle_at(node) for node in driving_path.walk(plan) if tree.kind(node) != "deduplicate"
    ):
        return False
    if any(map(sorts.keeps_first_by_sort, driving_path.walk(plan))):  # a later row may displace one
        return False
    driving = driving_path.driving_scans(plan)
    return all(scan.streaming for scan in driving) and not any(
        scan.streaming for scan in _others(plan, driving)
    )


def _relied_on_order(plan: Relation) -> str:
    relies = any(map(sorts.relies_on_sort, driving_path.walk(plan)))
    return "it relies on the order of a sort" if relies else ""


def _joined(plan: Relation) -> list[Scan]:
    sides = [
        driving_path.other_side(node)
        for node in driving_path.walk(plan)
        if tree.kind(node) == "join"
    ]
    return [
        scan
        for side in sides
        if not obstacle_in(side)
        for scan in (*filter(None, map(scan_of, driving_path.ends(side))), *_joined(side))
    ]


def _others(plan: Relation, some: list[Scan]) -> tuple[Scan, ...]:
    others = scans_in(plan)
    for scan in some:
        others.remove(scan)
    return tuple(others)
