"""`fillna`, `dropna` and `replace`, written out as the projections and filters that they mean."""

from collections.abc import Callable, Sequence
from functools import reduce

from pyspark.sql.types import DataType

from assay.engine.spark_compat import types as t
from assay.engine.spark_compat.call import Call, Mode
from assay.engine.spark_compat.probes import Probes
from assay.engine.spark_compat.rules.casts import cast
from assay.engine.spark_compat.rules.comparison import compare
from assay.engine.spark_compat.type_scope import Column, TypeScope
from assay.engine.spark_compat.value import Value, holds, literal_type, sail, sail_cast, when
from assay.logical import build
from assay.logical.names import split_name
from assay.logical.tree import Expression, Relation


def fill(node: Relation, inputs: list[TypeScope], mode: Mode, _: Probes) -> TypeScope:
    (source,) = inputs
    names, values = node.fill_na.cols, [_value(it) for it in node.fill_na.values]
    if len(values) == 1:  # one value fills only the columns of its own kind
        chosen = _chosen(source, names)
        fills = {it: values[0] for it in chosen if _same_kind(it.type(), values[0].type)}
    else:
        pairs = zip(names, values, strict=True)
        fills = {column: value for name, value in pairs for column in _chosen(source, [name])}

    def filled(column: Column, it: Value) -> Value:
        return when(_is_present(it), it, cast(fills[column], it.type, mode))

    return _changed(source, list(fills), filled)


def drop(node: Relation, inputs: list[TypeScope], mode: Mode, _: Probes) -> TypeScope:
    (source,) = inputs
    present = [_is_present(it.value) for it in _chosen(source, node.drop_na.cols)]
    if node.drop_na.HasField("min_non_nulls"):
        counts = [sail_cast(it, t.INT) for it in present]
        total = reduce(lambda one, other: sail("+", t.INT, one, other), counts)
        condition = holds(">=", total, node.drop_na.min_non_nulls).expr
    else:
        condition = build.all_of(it.expr for it in present)
    return TypeScope(
        build.where(source.relation, condition), source.analyze, lambda: source.columns
    )


def substitute(node: Relation, inputs: list[TypeScope], mode: Mode, probes: Probes) -> TypeScope:
    (source,) = inputs
    pairs = [(_value(it.old_value), _value(it.new_value)) for it in node.replace.replacements]
    chosen = _chosen(source, node.replace.cols)

    def replaced(_: Column, it: Value) -> Value:
        branches: list[Value] = []
        for old, new in pairs:
            found = compare(Call("==", [it, old], mode, probes.type_of))
            branches += found, cast(new, it.type, mode)
        return when(*branches, it)

    matching = [it for it in chosen if pairs and _same_kind(it.type(), pairs[0][0].type)]
    return _changed(source, matching, replaced)


def _value(literal: Expression.Literal) -> Value:
    return Value(Expression(literal=literal), literal_type(literal) or t.NULL)


def _chosen(source: TypeScope, names: Sequence[str]) -> Sequence[Column]:
    return [column for name in names for column in source.named(split_name(name)[0])]


def _same_kind(column: DataType, value: DataType) -> bool:
    return column == value or (t.is_number(column) and t.is_number(value))


def _is_present(value: Value) -> Value:
    known = holds("isnotnull", value)
    if value.type not in t.FLOATS:
        return known
    return holds("and", known, holds("not", holds("isnan", value)))


def _changed(
    source: TypeScope, columns: Sequence[Column], change: Callable[[Column, Value], Value]
) -> TypeScope:
    changes = {column.name: change(column, column.value).expr for column in columns}
    made = build.with_columns(source.relation, changes)
    return TypeScope(made, source.analyze, lambda: source.columns)
