"""Union, intersect and except: both sides are cast to their common types."""

from collections.abc import Sequence

from pyspark.sql.types import DataType

from assay.engine.spark_compat import types as t
from assay.engine.spark_compat.call import Mode
from assay.engine.spark_compat.long.fences import fence
from assay.engine.spark_compat.probes import Probes
from assay.engine.spark_compat.rules.aggregates.frames import count_in_rows
from assay.engine.spark_compat.rules.casts import cast
from assay.engine.spark_compat.rules.keys import with_plain_keys
from assay.engine.spark_compat.type_scope import Column, TypeScope
from assay.errors import CodeError
from assay.logical import build, operators, tree
from assay.logical.tree import Relation

_COPY = "__assay_copy"


def widen_sides(node: Relation, inputs: list[TypeScope], mode: Mode, _: Probes) -> TypeScope | None:
    left, right = inputs
    result = [_common_column(pair, mode) for pair in zip(left.columns, right.columns, strict=True)]
    sides = [_conformed(side, result, mode) for side in inputs]
    made = tree.copy(node)
    operation = made.set_op
    if not operators.is_union_all(node):
        joins = left.joins or right.joins
        sides = [with_plain_keys(_as(side, result), result, joins=joins) for side in sides]
        if any(t.nests_twice(column.type()) for column in result):
            sides = list(map(fence, sides))  # or Sail seeks their bounds, and fails
    counts = operation.is_all and operation.set_op_type == operation.SET_OP_TYPE_INTERSECT
    if counts:  # Sail keeps every row of the left side that the right side has at all
        sides = [_numbered(side, result) for side in sides]
    operation.left_input.CopyFrom(sides[0])
    operation.right_input.CopyFrom(sides[1])
    return TypeScope(build.drop(made, [_COPY] * counts), left.analyze, lambda: result)


def _as(rows: Relation, columns: Sequence[Column]) -> Relation:
    return build.renamed(rows, [column.name for column in columns])


def _numbered(rows: Relation, columns: Sequence[Column]) -> Relation:
    values = [column.value.expr for column in columns]
    number = build.over(build.call("row_number"), values, [build.ordered(values[0])])
    count_in_rows(number.window)
    return build.with_columns(rows, {_COPY: number})


def _common_column(columns: Sequence[Column], mode: Mode) -> Column:
    types = [column.type() for column in columns]
    found = t.common(types, ansi=mode.ansi)
    if found is None:
        one, other = (each.simpleString().upper() for each in types)
        raise CodeError(
            f"Column `{columns[0].name}` is {one} on one side and {other} on the other.",
            hint="Cast one of them.",
        )
    to: DataType = found
    return Column(columns[0].name, lambda: to)


def _conformed(side: TypeScope, result: Sequence[Column], mode: Mode) -> Relation:
    pairs = list(zip(side.columns, result, strict=True))
    if all(t.same(have.type(), want.type()) for have, want in pairs):
        return side.relation
    named = (build.alias(cast(have.value, it.type(), mode).expr, it.name) for have, it in pairs)
    return build.select(side.relation, named)
