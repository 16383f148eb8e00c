"""Finds what can legitimately differ when a query runs again on the same rows."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field

from pyspark.sql.types import ArrayType, DecimalType, DoubleType, FloatType, StructField

from assay.errors import CodeError
from assay.logical import build, functions, tree
from assay.logical.clock import dependence_of
from assay.logical.columns import SEQUENCE
from assay.logical.functions import function_name
from assay.logical.tree import Expression, Relation
from assay.logical.value_flow import Marks, Spread
from assay.operations.verify.rows import Tolerance
from assay.operations.verify.ties import Ties
from assay.pipeline.compiled import CompiledFlow, CompiledTable, FlowKind
from assay.pipeline.resolve.catalog import Catalog
from assay.planner import clock_columns

STAMP, _RANDOM, _ORDER, _ESTIMATE = "stamp", "random", "order of rows", "estimate"
_COLLECTED, _SUMMED, _ROUNDED = "order of collected values", "sum of floats", "rounded to "
_COLLECTING = ("array_agg", "collect_list", "collect_set")
_ORDERLESS = ("array_contains", "array_size", "array_sort", "cardinality", "size", "sort_array")
_ESTIMATES = ("approx_percentile", "approx_top_k", "histogram_numeric", "percentile_approx")
_EXACT_FOLDS = ("count", "first", "last", "max", "max_by", "min", "min_by")

Causes = Callable[[Relation, Relation | Expression], Iterable[str]]
"""Given a step, and that step or a call in it, says why its value may vary."""


@dataclass
class Nondeterminism:
    columns: dict[str, str] = field(default_factory=dict)
    """The columns that cannot be compared, each with the cause."""
    tolerances: dict[str, Tolerance] = field(default_factory=dict)
    rows: str = ""
    """A cause that decides which rows there are."""


def always_varying(table: CompiledTable, catalog: Catalog) -> Nondeterminism:
    """Update timestamps, random values and identity columns, which are never the same twice."""

    def random(_: Relation, part: Relation | Expression) -> Iterator[str]:
        is_random = isinstance(part, Expression) and _is_random(part)
        if (
            is_random
            or tree.kind(part) == "sample"
            or any(f.random for f in catalog.python.called_by(part))
        ):
            yield _RANDOM

    def timed(_: Relation, part: Relation | Expression) -> Iterator[str]:
        if isinstance(part, Expression) and dependence_of(part):
            yield STAMP

    found = Nondeterminism(dict.fromkeys(table.generated.identities, "identity"))
    for flow in table.flows:
        if flow.shape.kind is FlowKind.APPEND:  # where the clock decides, it is the time of landing
            stamped = set(_spread(table, flow, catalog, timed)[0])
        else:
            stamped = clock_columns.stamps_of(table, flow, catalog.schema)
        found.columns |= {name: STAMP for name in table.schema.names if name.lower() in stamped}
        if table.cdc and stamped & {n.lower() for n in (SEQUENCE, *_versioned_by(table))}:
            found.rows = "the time of each update"
        marks, deciding = _spread(table, flow, catalog, random)
        found.columns |= {name: _RANDOM for name in table.schema.names if name.lower() in marks}
        found.rows = "a random value" if deciding else found.rows
    return found


def possibly_varying(table: CompiledTable, catalog: Catalog, ties: Ties) -> Nondeterminism:
    """What depends on the order of rows or on external state. It runs queries to find out."""
    found = Nondeterminism()
    for flow in table.flows:
        marks, deciding = _spread(table, flow, catalog, _Causes(flow, catalog, ties))
        for one in table.schema:
            causes = marks.get(one.name.lower(), frozenset())
            if tolerance := _tolerance(one, causes):
                found.tolerances[one.name] = tolerance
            elif cause := _intolerable(causes):
                found.columns[one.name] = cause
        if cause := _intolerable(deciding):
            found.rows = cause if cause.startswith("`") else f"the {cause}"
    return found


@dataclass
class _Causes:
    flow: CompiledFlow
    catalog: Catalog
    ties: Ties

    def __call__(self, node: Relation, part: Relation | Expression) -> Iterator[str]:
        for function in self.catalog.python.called_by(part):
            if function.untracked:
                yield f"`{function.untracked}` in a Python function"
        name = function_name(part) if isinstance(part, Expression) else ""
        if self.ties.decide(self.flow, node, part) and not _is_order_ignored(node, part):
            collected = function_name(part.window.window_function) if _is_window(part) else name
            yield _COLLECTED if collected in _COLLECTING else _ORDER
        if name in _ESTIMATES:
            yield _ESTIMATE
        if isinstance(part, Expression) and self._sums_floats(node, part):
            yield _SUMMED
        if name in ("round", "bround"):
            scale = tree.expressions(part)[1:]
            yield f"{_ROUNDED}{scale[0].literal.integer if scale else 0}"

    def _sums_floats(self, node: Relation, call: Expression) -> bool:
        if not functions.is_aggregate(call) or function_name(call) in _EXACT_FOLDS:
            return False
        try:
            given = self.catalog.schema(build.select(tree.inputs(node)[0], tree.expressions(call)))
        except CodeError:
            return True
        return any(isinstance(one.dataType, FloatType | DoubleType) for one in given)


def _spread(
    table: CompiledTable, flow: CompiledFlow, catalog: Catalog, causes: Causes
) -> tuple[Marks[str], set[str]]:
    """The causes in each column, and those that decide rows, in the query or an expectation."""
    plan = clock_columns.with_generated(table, flow)
    spread = Spread[str](catalog.schema, causes, lambda *_: True)
    marks = spread.through(plan)
    deciding = {*spread.deciding, *(one for node in tree.walk(plan) for one in causes(node, node))}
    keys = (*table.cdc.keys, SEQUENCE, *_versioned_by(table)) if table.cdc else ()
    deciding.update(*(marks.get(name.lower(), ()) for name in (*table.checked, *keys)))
    checked = (p for one in table.expectations for p in tree.walk_expressions(one.condition))
    deciding.update(one for part in checked for one in causes(plan, part))
    return marks, deciding


def _is_random(call: Expression) -> bool:
    if function_name(call) != "aes_encrypt":
        return function_name(call) in functions.RANDOM
    _, _, *options = tree.expressions(call)  # it draws an initialization vector, if it needs one
    return not any(one.literal.string.upper() == "ECB" for one in options[:1])


def _versioned_by(table: CompiledTable) -> tuple[str, ...]:
    return table.cdc.tracked if table.cdc and table.cdc.scd_type == 2 else ()


def _intolerable(causes: Iterable[str]) -> str:
    return min((c for c in causes if c != _SUMMED and not c.startswith(_ROUNDED)), default="")


def _tolerance(column: StructField, causes: frozenset[str]) -> Tolerance | None:
    kind = column.dataType
    if (
        isinstance(kind, ArrayType)
        and _COLLECTED in causes
        and not _intolerable(causes - {_COLLECTED})
    ):
        return Tolerance(unordered=True)
    scales = [int(one.removeprefix(_ROUNDED)) for one in causes if one.startswith(_ROUNDED)]
    scales += [kind.scale] if isinstance(kind, DecimalType) else []
    fractional = isinstance(kind, DecimalType | DoubleType | FloatType)
    if _SUMMED in causes and scales and fractional and not _intolerable(causes):
        return Tolerance(step=10.0 ** -min(scales))
    return None


def _is_window(part: Relation | Expression) -> bool:
    return isinstance(part, Expression) and part.HasField("window")


def _is_order_ignored(node: Relation, part: Relation | Expression) -> bool:
    """Whether its result is only used in an order-free way, as in `sort_array(collect_list(x))`."""
    parents = [call for call in tree.walk_expressions(node) if part in tree.expressions(call)]
    return bool(parents) and all(function_name(call) in _ORDERLESS for call in parents)
