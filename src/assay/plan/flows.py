"""Checks and classifies one resolved query."""

from collections.abc import Mapping, Sequence, Set
from dataclasses import replace
from hashlib import sha256

from pyspark.sql.types import StructType

from assay.declare.records import Flow, Unique
from assay.errors import UnsupportedError
from assay.lake.state import FlowState
from assay.plan import clock, functions, shapes
from assay.plan.catalog import Catalog
from assay.plan.compiled import Check, CompiledFlow
from assay.plan.event_time import check_watermarks, watermark_below
from assay.plan.leaves import bind, is_streaming, leaves
from assay.plan.origins import Tracer, rank_duplicates
from assay.plan.reads import OpenRead
from assay.plan.shapes import Form, Shape
from assay.query import build, tree
from assay.query.ids import without_ids
from assay.query.tree import Relation


def classify(
    flow: Flow,
    plan: Relation,
    reads: Mapping[str, OpenRead],
    state: FlowState | None,
    catalog: Catalog,
) -> CompiledFlow:
    """Without `code` and `clock`, which depend on the table's rules too."""
    _refuse_unsupported(plan)
    schema = catalog.schema(plan)
    check_watermarks(plan, catalog.schema)
    # Whatever cannot carry origins must fail now, before anything is written.
    catalog.schema(Tracer(catalog.schema, rank_duplicates).trace(plan))
    volatile = functions.is_volatile(plan, catalog.functions)
    used = {leaf.name: reads[leaf.name] for leaf in leaves(plan) if leaf.kind == "source"}
    kept = state and any(source.kept for source in state.sources.values())
    streaming = is_streaming(plan)
    return CompiledFlow(
        flow=flow,
        plan=plan,
        schema=schema,
        shape=_shape(flow, plan, catalog, volatile=volatile),
        reads=used,
        direct=shapes.lands_directly(plan) and not kept and not flow.capture,
        streaming=streaming,
        volatile=volatile,
        code="",
        clock=clock.Dependence.NONE,
    )


def judged_columns(checks: Sequence[Check], unique: Unique | None) -> frozenset[str]:
    by_rules = [name for check in checks for name in clock.names_in(check.condition)]
    by_unique = [*unique.keys, unique.latest_by or ""] if unique else []
    return frozenset(name.lower() for name in (*by_rules, *by_unique))


def under_rules(
    compiled: CompiledFlow, checks: Sequence[Check], judged: Set[str], context: object
) -> CompiledFlow:
    """`context` is whatever else, when it changes, counts as a change of the code."""
    # Input columns are left out: that bronze has gained one changes no code.
    # But the hash of a group depends on its keys' types.
    # And rows that were computed whole have no such hash.
    form, pivot = compiled.shape.form, compiled.shape.pivot
    grouping = [pivot and pivot.kind, *(leaf.columns for leaf in compiled.inputs)]
    types = [] if form is Form.ROWS else grouping
    bare = bind(compiled.plan, lambda leaf: replace(leaf, columns=StructType().json()).relation())
    conditions = [check.condition for check in checks]
    text = without_ids(build.select(bare, conditions)).SerializeToString(deterministic=True)
    described = repr(([(check.name, check.action) for check in checks], types, context)).encode()
    return replace(
        compiled,
        code=sha256(text + described).hexdigest()[:16],
        clock=clock.Dependence.NONE
        if compiled.takes_snapshots
        else clock.dependence(compiled.plan, conditions, judged),
    )


def _shape(flow: Flow, plan: Relation, catalog: Catalog, *, volatile: bool) -> Shape:
    if flow.capture and flow.capture.sequence_by is None:
        return shapes.whole(plan, "it is a snapshot")
    shape = shapes.shape_of(plan, catalog.schema, volatile=volatile)
    if shape.form is Form.GROUPS and shapes.lands_directly(plan):
        return shapes.whole(plan, "it reads files as a batch")
    return shape


def _refuse_unsupported(plan: Relation) -> None:
    for node in tree.walk(plan):
        if node.deduplicate.within_watermark:
            watermark_below(node)
        if tree.kind(node) == "apply_in_pandas_with_state" or node.group_map.HasField(
            "transform_with_state_info"
        ):
            raise UnsupportedError("A Python function that keeps state is not supported.")
