"""`groupBy`, `rollup`, `cube`, `groupingSets`, `pivot`, and a `select` that aggregates."""

from collections.abc import Callable, Sequence
from itertools import combinations

from pyspark.sql.connect import proto

from assay.engine.spark_compat import types as t
from assay.engine.spark_compat.analysis import projections, shapes
from assay.engine.spark_compat.analysis.compared import refusal
from assay.engine.spark_compat.analysis.context import Analysis
from assay.engine.spark_compat.analysis.frames import Frame
from assay.engine.spark_compat.analysis.group_by import Grouping
from assay.engine.spark_compat.analysis.name_scope import NameScope, Output
from assay.engine.spark_compat.analysis.nodes import Node
from assay.engine.spark_compat.names import column_name, key_name, uncast
from assay.engine.spark_compat.operands import fingerprint
from assay.errors import CodeError
from assay.logical import build, filtered_aggregates
from assay.logical.functions import is_aggregate
from assay.logical.tree import Expression, Relation

_Aggregate = proto.Aggregate


def select(body: Relation, inputs: Sequence[Frame], context: Analysis) -> Frame:
    frame = inputs[0] if inputs else one_row(context)
    scope, expressions = NameScope(frame, context), body.project.expressions
    computed = (it for it in expressions if not it.HasField("unresolved_attribute"))
    if any(is_aggregate(part) for it in computed for part in shapes.walk(it)):
        return Grouping(scope, []).result(_outputs(scope, expressions))
    keeps_all = bool(expressions) and expressions[0].HasField("unresolved_star")
    keeps_all = keeps_all and not expressions[0].unresolved_star.ListFields()
    return projections.projected(scope, projections.listed(scope, expressions), keeps_all=keeps_all)


def one_row(context: Analysis) -> Frame:
    numbers = Node(Relation(range=proto.Range(start=0, end=1, step=1)))
    return Frame(numbers.select([build.alias(build.column("id"), context.fresh())]), [])


def aggregate(body: Relation, inputs: Sequence[Frame], context: Analysis) -> Frame:
    scope, given = NameScope(inputs[0], context), body.aggregate
    shown = projections.listed(scope, list(map(_named_key, given.grouping_expressions)))
    members = [_outputs(scope, it.grouping_set) for it in given.grouping_sets]
    keys: dict[bytes, Output] = {}
    for key in (*shown, *(it for each in members for it in each)):
        keys.setdefault(fingerprint(key.value), key)

    def positions(some: Sequence[Output]) -> list[int]:
        return [list(keys).index(fingerprint(it.value)) for it in some]

    sets, sizes = None, range(len(shown), -1, -1)
    if given.group_type == _Aggregate.GROUP_TYPE_ROLLUP:
        sets = [positions(shown[:size]) for size in sizes]
    elif given.group_type == _Aggregate.GROUP_TYPE_CUBE:
        sets = [positions(some) for size in sizes for some in combinations(shown, size)]
    elif given.group_type == _Aggregate.GROUP_TYPE_GROUPING_SETS:
        sets = list(map(positions, members))
    scope.aliases = {it.names[0].lower(): _giving(it.value) for it in shown}
    outputs = _outputs(scope, given.aggregate_expressions)
    if given.group_type == _Aggregate.GROUP_TYPE_PIVOT:
        outputs = _cells(scope, given.pivot, outputs)
    grouping = Grouping(scope, list(keys.values()), sets)
    return grouping.result([*shown, *outputs], shown=len(shown))


def _named_key(key: Expression) -> Expression:
    if key.HasField("cast") and uncast(key).unresolved_attribute.HasField("plan_id"):
        return build.alias(key, key_name(key))
    return key


def _outputs(scope: NameScope, expressions: Sequence[Expression]) -> list[Output]:
    outputs = []
    for written in expressions:
        outputs += scope.outputs(written)
        if written.HasField("alias"):
            scope.aliases[written.alias.name[0].lower()] = _giving(outputs[-1].value)
    return outputs


def _giving(value: Expression) -> Callable[[], Expression]:
    return lambda: value


def _cells(
    scope: NameScope, pivot: proto.Aggregate.Pivot, outputs: Sequence[Output]
) -> list[Output]:
    """The session has listed the values, if the user's code did not."""
    context, key = scope.context, projections.value_of(scope, pivot.col)
    plain = (it.value for it in outputs if not any(map(is_aggregate, shapes.walk(it.value))))
    if any(map(shapes.names_in, plain)):
        raise CodeError("A pivot takes only aggregates and constants.")
    key_type = context.type_of(scope.node, key)
    if t.is_nested(key_type):
        raise refusal("A pivot by an array, a map or a struct", "Cast the column to text.")
    values = {f"value{at}": it.value for at, it in enumerate(outputs)}
    totals = scope.node.aggregate([], {**values, "rows": build.count()})
    types = [column.type() for column in context.columns_of(totals)][:-1]
    made = []
    for literal in pivot.values:
        wanted = Expression()
        wanted.literal.CopyFrom(literal)
        test = build.call("<=>", key, build.cast(wanted, key_type))
        heading = "null" if literal.HasField("null") else column_name(wanted)
        for output in outputs:
            name = heading if len(outputs) == 1 else f"{heading}_{output.names[0]}"
            value = filtered_aggregates.cell(output.value, test, types, is_aggregate)
            made.append(Output(value, [name], kinds=output.kinds))
    return made
