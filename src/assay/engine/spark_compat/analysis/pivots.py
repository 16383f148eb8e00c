"""`unpivot`, `to`, table functions, and the methods for missing values."""

import json
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from pyspark.sql.connect.types import proto_schema_to_pyspark_data_type
from pyspark.sql.types import ArrayType, DataType, StringType, StructType

from assay.engine.spark_compat import types as t
from assay.engine.spark_compat.analysis import aggregates, projections, references, shapes
from assay.engine.spark_compat.analysis.compared import refusal
from assay.engine.spark_compat.analysis.context import Analysis
from assay.engine.spark_compat.analysis.frames import Attribute, Frame, stored_names
from assay.engine.spark_compat.analysis.name_scope import NameScope, Output
from assay.engine.spark_compat.analysis.nodes import Node
from assay.errors import CodeError
from assay.logical import build
from assay.logical.conversion import with_fields
from assay.logical.functions import GENERATORS
from assay.logical.tree import Expression, Relation


def unpivot(body: Relation, inputs: Sequence[Frame], context: Analysis) -> Frame:
    scope, given = NameScope(inputs[0], context), body.unpivot
    ids, values = (
        [it for written in each for it in scope.outputs(written)]
        for each in (given.ids, given.values.values)
    )
    if not given.HasField("values"):
        used = {it.source.identity for it in ids if it.source}
        values = [
            it for it in scope.outputs(build.star()) if it.source and it.source.identity not in used
        ]
    if not values:
        raise CodeError("`unpivot` needs at least one column of values.")
    types = context.types_of(scope.node, [it.value for it in values])
    to = t.common(types, ansi=context.ansi)
    if to is None or (to == t.STRING and any(it not in (t.STRING, t.NULL) for it in types)):
        raise CodeError("The columns of `unpivot` have no common type.", hint="Cast them.")
    numbers = build.call("array", *map(build.literal, range(len(values))))
    (number,) = projections.generated(scope, Output(build.call("explode", numbers), [""]))
    names: list[Expression] = []
    cells: list[Expression] = []
    for at, output in enumerate(values):
        is_it = build.call("==", number.value, build.literal(at))
        names += is_it, build.literal(output.names[0])
        cells += is_it, build.cast(output.value, to)
    variable = Output(build.call("when", *names), [given.variable_column_name])
    value = Output(build.call("when", *cells), [given.value_column_name])
    return projections.projected(scope, [*ids, variable, value])


def to_schema(body: Relation, inputs: Sequence[Frame], context: Analysis) -> Frame:
    (frame,), schema = inputs, proto_schema_to_pyspark_data_type(body.to_schema.schema)
    assert isinstance(schema, StructType)
    scope, outputs = NameScope(frame, context), []
    for field in schema:
        value = build.null(field.dataType)
        if frame.named(field.name):
            value = scope.resolve(build.column(field.name))
            value = _stored_as(
                value, context.type_of(frame.node, value), field.dataType, field.name
            )
        elif not field.nullable:
            raise references.unknown(build.quote(field.name), frame)
        source = next((it for it in frame.columns if it.value == value), None)
        metadata = json.dumps(field.metadata) if field.metadata else ""
        outputs.append(Output(value, [field.name], source, metadata))
    return projections.projected(scope, outputs)


def _stored_as(value: Expression, source: DataType, to: DataType, name: str) -> Expression:
    """Fields pair up by name, and a value that does not fit stops the query."""
    if t.same(source, to):
        return value
    if isinstance(source, StructType) and isinstance(to, StructType):
        return with_fields(value, source, to, partial(_stored_as, name=name))
    if isinstance(source, ArrayType) and isinstance(to, ArrayType):
        return shapes.transform(
            value, lambda it: _stored_as(it, source.elementType, to.elementType, name)
        )
    if source == t.NULL or (isinstance(to, StringType) and not t.is_nested(source)):
        return build.cast(value, to)
    if t.is_nested(source) and type(source) is type(to):
        raise refusal("`to` with a map of other types", "Cast the column.")
    if not (t.is_number(source) and t.is_number(to)) and not (
        source in t.MOMENTS and to in t.MOMENTS
    ):
        one, other = source.simpleString().upper(), to.simpleString().upper()
        raise CodeError(f"Column `{name}` is {one}, and cannot be stored as {other}.")
    tried = build.cast(value, to)
    tried.cast.eval_mode = tried.cast.EVAL_MODE_TRY
    fits = build.call("or", build.call("isnull", value), shapes.is_not_null(tried))
    failure = build.call("raise_error", build.literal(f"A value of `{name}` overflows its type."))
    return build.call("when", fits, tried, build.call("isnull", failure), build.literal(None))


def table_function(body: Relation, _: Sequence[Frame], context: Analysis) -> Frame:
    given = body.unresolved_table_valued_function
    if given.function_name.lower() not in GENERATORS:
        raise refusal(f"The table function `{given.function_name}`")
    scope = NameScope(aggregates.one_row(context), context)
    outputs = projections.listed(scope, [build.call(given.function_name, *given.arguments)])
    return projections.projected(scope, outputs)


def drop_missing(body: Relation, inputs: Sequence[Frame], context: Analysis) -> Frame:
    (frame,), names = inputs, body.drop_na.cols
    scope = NameScope(frame, context)
    values = [scope.resolve(build.written_column(name)) for name in names]
    stored = [shapes.name_in(it) or shapes.name_in(scope.add(it)) for it in values]
    names[:] = map(build.quote, stored or stored_names(frame.columns))
    return scope.done(Node(body, [scope.node]))


def fill_missing(body: Relation, inputs: Sequence[Frame], context: Analysis) -> Frame:
    """Also `replace`. Both pass over a field of a struct."""
    (frame,), given = inputs, body.fill_na if body.HasField("fill_na") else body.replace
    scope = NameScope(frame, context)
    stored = [shapes.name_in(scope.resolve(build.written_column(name))) for name in given.cols]
    if len(body.fill_na.values) > 1:
        pairs = [pair for pair in zip(stored, body.fill_na.values, strict=True) if pair[0]]
        pairs *= 2 if len(pairs) == 1 else 1  # one value would fill only columns of its own kind
        values = [Expression(literal=value).literal for _, value in pairs]
        stored = [name for name, _ in pairs]
        del body.fill_na.values[:]
        body.fill_na.values.extend(values)
    chosen = list(filter(None, stored)) if given.cols else stored_names(frame.columns)
    if not chosen:
        return frame.above(frame.node)
    given.cols[:] = map(build.quote, chosen)
    changed = {it.identity: next(context.numbers) for it in frame.columns if it.stored in chosen}
    columns: list[Attribute] = [
        it._replace(identity=changed.get(it.identity, it.identity)) for it in frame.columns
    ]
    made = frame.above(Node(body, [scope.node]).drop(scope.extras), columns)
    return replace(made, stand_ins={**frame.stand_ins, **changed})
