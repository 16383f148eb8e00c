"""Makes new rows from the SET or VALUES of a statement, and delivers them."""

from collections.abc import Mapping, Sequence

from pyspark.sql.types import StructType

from assay.errors import UnsupportedError
from assay.execution.context import ExecutionContext
from assay.execution.expectations import deliver
from assay.execution.origins import DUPLICATE
from assay.logical import build, columns
from assay.logical.build import call, column, literal
from assay.logical.schemas import spelt_as_in
from assay.logical.tree import Expression, Relation
from assay.scripts import schemas
from assay.scripts.errors import AnalysisError
from assay.sql.commands.records import Assignments


def by_column(values: Assignments, schema: StructType, alias: str) -> dict[str, Expression]:
    """By the columns' own names. A name that the table lacks stays as it is written."""
    known = {name.lower(): name for name in schema.names}
    named: dict[str, Expression] = {}
    for parts, value in values.items():
        bare = parts[1:] if len(parts) > 1 and parts[0].lower() == alias.lower() else parts
        if len(bare) > 1:
            spelt_as_in(schema, bare[0])
            raise UnsupportedError(
                f"Setting the field `{'.'.join(bare)}` is not supported.",
                hint="Set the whole struct.",
            )
        if (name := known.get(bare[0].lower(), bare[0])) in named:
            raise AnalysisError(f"The column `{name}` is set twice.")
        named[name] = value
    return named


def with_the_rest(values: Mapping[str, Expression], schema: StructType) -> dict[str, Expression]:
    """An update keeps what it does not set, but generated columns are worked out again."""
    rest = {field.name: column(field.name) for field in schema if not schemas.is_generated(field)}
    return {**rest, **values}


def deliver_values(
    context: ExecutionContext,
    rows: Relation,
    values: Mapping[str, Expression],
    origin: Sequence[Expression],
) -> int:
    """`origin` gives the CARRIED columns. Gives how many rows there were."""
    wanted = context.table.visible_schema()
    given = context.engine.schema(build.select(rows, map(build.alias, values.values(), values)))
    cast = [
        build.alias(schemas.assigned(value, own.dataType, wanted[spelt_as_in(wanted, name)]), name)
        for (name, value), own in zip(values.items(), given, strict=True)
    ]
    hidden = [
        *map(build.alias, origin, columns.CARRIED),
        build.alias(call("when", literal(False), literal(True)), DUPLICATE),
    ]
    schema = context.engine.schema(build.select(rows, cast))
    # Random and Python functions are to run once.
    materialized = context.materialize(build.select(rows, [*cast, *hidden]))
    if materialized.count:
        deliver(context, context.compiled.flows[0], materialized.rows, schema)
    return materialized.count
