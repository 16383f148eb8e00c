"""Gives a query's output the columns of its table."""

from pyspark.sql.types import AtomicType, LongType, StringType, StructField, StructType

from assay.execution.context import ExecutionContext
from assay.execution.origins import DUPLICATE
from assay.logical import build, columns
from assay.logical.build import call, column, literal
from assay.logical.clock import set_clock_in
from assay.logical.columns import DELETES, TRUNCATES
from assay.logical.conversion import converted
from assay.logical.tree import Expression, Relation
from assay.logical.type_widening import widens
from assay.pipeline.compiled import ResolvedExpectation


def fit(
    context: ExecutionContext, output: Relation, schema: StructType
) -> tuple[Relation, list[ResolvedExpectation]]:
    """Also gives a fail expectation for each way in which a value could be lost or wrong."""
    given = {own.name.lower(): own for own in schema}
    values: dict[str, Expression] = {}
    conditions: dict[str, Expression] = {}
    for wanted in context.table.visible_schema(context.output_part):
        own = given.get(wanted.name.lower())
        values[wanted.name] = _value(context, own, wanted)
        if (
            own
            and isinstance(wanted.dataType, AtomicType)
            and not widens(own.dataType, wanted.dataType)
        ):
            cast = converted(column(own.name), own.dataType, wanted.dataType)
            fits = f"{columns.PREFIX}fits_{len(conditions)}"
            values[fits] = build.any_of([call("isnull", column(own.name)), call("isnotnull", cast)])
            conditions[f"{wanted.name} is {wanted.dataType.simpleString()}"] = column(fits)
    rows = build.select(
        output, [*map(build.alias, values.values(), values), *columns.CARRIED, DUPLICATE]
    )
    generated = {}
    no_row = [column(DELETES), column(TRUNCATES)] if context.compiled.cdc else []
    for name, expression in context.compiled.generated.expressions.items():
        timed = set_clock_in(expression, context.now, landed=False)
        if name.lower() in given:
            conditions[f"{name} is as generated"] = build.any_of(
                [*no_row, call("<=>", column(name), timed)]
            )
        else:
            generated[name] = timed
    place = context.compiled.dataset.place
    expectations = [
        ResolvedExpectation(name, test, "fail", place, own=False)
        for name, test in conditions.items()
    ]
    return build.with_columns(rows, generated), expectations


def count_identities(context: ExecutionContext, used: int) -> None:
    """Rejected rows use numbers up too, so that a row which is brought back has its own."""
    identities = context.compiled.generated.identities
    following = {name: _next(context, name) + used * one.step for name, one in identities.items()}
    context.change(identities=following)


def _value(context: ExecutionContext, own: StructField | None, wanted: StructField) -> Expression:
    if own is None and wanted.name in context.compiled.generated.identities:
        return _numbered(context, wanted.name)
    if own is None:
        return build.null(wanted.dataType)
    value = converted(column(own.name), own.dataType, wanted.dataType)
    if wanted.name in context.table.definition.partition_by and wanted.dataType == StringType():
        return call("nullif", value, literal(""))  # Delta cannot tell the two apart
    return value


def _numbered(context: ExecutionContext, name: str) -> Expression:
    step = context.compiled.generated.identities[name].step
    arrival = [build.ordered(column(part)) for part in columns.ORIGIN]
    rank = build.cast(build.over(call("row_number"), [], arrival), LongType())
    return call("+", build.long(_next(context, name) - step), call("*", rank, build.long(step)))


def _next(context: ExecutionContext, name: str) -> int:
    return context.table.identities.get(name, context.compiled.generated.identities[name].start)
