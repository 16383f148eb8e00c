"""Union, intersect and except, of sides whose columns pair up by position."""

from collections.abc import Sequence
from dataclasses import replace

from pyspark.sql.types import ArrayType, DataType, LongType, StructType

from assay.engine.spark_compat.analysis import row_order, shapes
from assay.engine.spark_compat.analysis.context import Analysis
from assay.engine.spark_compat.analysis.frames import Attribute, Frame, Key, Order, stored_names
from assay.engine.spark_compat.analysis.name_scope import NameScope
from assay.engine.spark_compat.analysis.nodes import INPUT, Node
from assay.errors import CodeError
from assay.logical import build, operators
from assay.logical.conversion import with_fields
from assay.logical.functions import ROW_ID
from assay.logical.tree import Expression, Relation

_NAME = "__assay_union"


def set_operation(body: Relation, inputs: Sequence[Frame], context: Analysis) -> Frame:
    (left, right), given = inputs, body.set_op
    if given.by_name:
        left, right = _by_name(left, right, given.allow_missing_columns, context)
        given.ClearField("by_name")
        given.ClearField("allow_missing_columns")
    if len(left.columns) != len(right.columns):
        raise CodeError(
            f"One side has {len(left.columns)} columns, and the other {len(right.columns)}."
        )
    keeps_order = operators.is_union_all(body) and not context.outer
    if keeps_order and any(map(_sort_of, (left, right))):
        return _of_sorted(body, left, right, context)
    sides = [left.node, right.node]
    nests = right.node.kind == "set_op" or right.node.body.subquery_alias.alias == _NAME
    if nests:
        sides = [_named(side) if side.kind == "set_op" else side for side in sides]
    if context.outer:  # the keys of a correlated subquery must come last on both sides
        sides = [side.node.select(stored_names(side.columns)) for side in (left, right)]
    node = Node(body, sides)
    made = Frame(_named(node) if nests else node, left.columns, stand_ins=left.stand_ins)
    made.union = Order([row_order.arrival(made.node)]) if keeps_order else None
    return made


def _sort_of(side: Frame) -> Order | None:
    has_sorted_sides = side.union and len(side.union.keys) > 1
    return row_order.order_among(side) or (side.union if has_sorted_sides else None)


def _of_sorted(body: Relation, left: Frame, right: Frame, context: Analysis) -> Frame:
    """Each row carries its side and its place there, as Sail leaves out a sort below a union."""
    names, sides = [context.fresh(), context.fresh()], []
    for number, side in enumerate((left, right)):
        scope, order = NameScope(side, context), _sort_of(side)
        place = row_order.position(scope, order) if order else scope.add(build.call(ROW_ID))
        added = map(build.alias, (build.literal(number), build.cast(place, LongType())), names)
        sides.append(scope.node.select([*stored_names(side.columns), *added]))
    union = _named(Node(body, sides))
    keys = [Key(union, build.ordered(build.column(name))) for name in names]
    return Frame(union.drop(names), left.columns, union=Order(keys), stand_ins=left.stand_ins)


def _named(union: Node) -> Node:
    """Without a name, Sail merges a tree of unions into one, and then loses its columns."""
    return Node(build.named(INPUT, _NAME), [union])


def _by_name(left: Frame, right: Frame, fill: bool, context: Analysis) -> tuple[Frame, Frame]:
    for side in (left, right):
        if twice := next((it for it in side.columns if len(side.named(it.name)) > 1), None):
            raise CodeError(f"`unionByName` finds two columns named `{twice.name}`.")
    taken = {it.stored.lower() for it in left.columns}
    added = [context.attribute(it.name, taken) for it in right.columns if not left.named(it.name)]
    odd = [it for it in left.columns if not right.named(it.name)] + added
    if odd and not fill:
        raise CodeError(
            f"Only one side of this union has {', '.join(f'`{it.name}`' for it in odd)}.",
            hint="Pass allowMissingColumns=True to fill in NULLs.",
        )
    columns = [*left.columns, *added]
    types = [_types(side, context) for side in (left, right)]
    wanted = []
    for column in columns:
        found = [each[column.name.lower()] for each in types if column.name.lower() in each]
        wanted.append(_merged(found[0], found[-1], fill))
    one, other = (
        _arranged(side, own, columns, wanted)
        for side, own in zip((left, right), types, strict=True)
    )
    return one, other


def _types(side: Frame, context: Analysis) -> dict[str, DataType]:
    pairs = zip(side.columns, context.columns_of(side.node), strict=False)
    return {column.name.lower(): described.type() for column, described in pairs}


def _arranged(
    side: Frame, types: dict[str, DataType], columns: list[Attribute], wanted: list[DataType]
) -> Frame:
    values = [
        _fitted(side.named(column.name)[0].value, types[column.name.lower()], to)
        if side.named(column.name)
        else build.null(to)
        for column, to in zip(columns, wanted, strict=True)
    ]
    if values == [it.value for it in side.columns]:
        return side
    node = side.node.select(map(build.alias, values, stored_names(columns)))
    return replace(side, node=node, columns=columns)


def _merged(left: DataType, right: DataType, fill: bool) -> DataType:
    """The left type, with the fields that only the right has."""
    if isinstance(left, ArrayType) and isinstance(right, ArrayType):
        return ArrayType(_merged(left.elementType, right.elementType, fill))
    if not (isinstance(left, StructType) and isinstance(right, StructType)):
        return left
    ours, theirs = ({it.name.lower(): it for it in side} for side in (left, right))
    if not fill and (odd := sorted(ours.keys() ^ theirs.keys())):
        raise CodeError(
            f"Only one side of this union has the field `{odd[0]}`.",
            hint="Pass allowMissingColumns=True to fill in NULLs.",
        )
    made = StructType()
    for name, field in {**ours, **theirs, **ours}.items():
        made.add(field.name, _merged(field.dataType, theirs.get(name, field).dataType, fill))
    return made


def _fitted(value: Expression, source: DataType, to: DataType) -> Expression:
    """The value with its fields in the order of `to`. Their types are widened later."""
    if _layout(source) == _layout(to):
        return value
    if isinstance(source, ArrayType) and isinstance(to, ArrayType):
        return shapes.transform(value, lambda it: _fitted(it, source.elementType, to.elementType))
    if not (isinstance(source, StructType) and isinstance(to, StructType)):
        return value
    return with_fields(value, source, to, _fitted)


def _layout(data_type: DataType) -> object:
    if isinstance(data_type, StructType):
        return [(it.name.lower(), _layout(it.dataType)) for it in data_type]
    return _layout(data_type.elementType) if isinstance(data_type, ArrayType) else None
