"""Fits a write's rows to its table, and the table's definition to the write."""

from pyspark.sql.types import StructType

from assay.lake.state import Definition, TableState
from assay.logical import build
from assay.logical.build import column
from assay.logical.schemas import spelt_as_in
from assay.logical.tree import Relation
from assay.pipeline.tables import table_schema
from assay.pipeline.tables.redaction import redacted_definition, with_redacted_names
from assay.scripts import schemas, targets
from assay.scripts.errors import AnalysisError
from assay.scripts.lakehouse import Lakehouse
from assay.sql.commands.records import Write

AUTO_MERGE = "spark.databricks.delta.schema.autoMerge.enabled"


def table_after(
    house: Lakehouse, stored: TableState | None, asked: Write, rows: StructType
) -> TableState:
    """The table with the definition that it has after the write."""
    replaces = _replaces_schema(asked)
    if (
        stored
        and replaces
        and asked.mode == "overwrite"
        and (asked.replacing or "replacewhere" in asked.options)
    ):
        raise AnalysisError("`replaceWhere` cannot be combined with `overwriteSchema`.")
    if stored is None or replaces:
        schema = schemas.for_storing(asked.schema or rows.toNullable())
        table_schema.check_output(schema)
        kept = stored.definition if stored and asked.mode != "replace" else Definition(columns="")
        given = Definition(
            columns=schema.json(),
            partition_by=tuple(spelt_as_in(schema, name) for name in asked.partition_by),
            properties={**kept.properties, **asked.properties},
            comment=asked.comment or kept.comment,
        )
        definition = redacted_definition(given)
        if stored is None:
            return targets.new_table(house, asked.target, definition)
        definition = targets.marked(definition, located=targets.is_located(stored))
        return stored.but(definition=definition, identities={})
    old = stored.definition
    if asked.partition_by and _lower(asked.partition_by) != _lower(old.partition_by):
        raise AnalysisError(
            f"The table is partitioned by ({', '.join(old.partition_by)}), "
            f"and the write by ({', '.join(asked.partition_by)}).",
            hint="To change that, overwrite it with the option `overwriteSchema`.",
        )
    evolving = asked.is_on("mergeSchema") or (
        "mergeschema" not in asked.options and house.is_set(AUTO_MERGE)
    )
    schema = schemas.merged(stored.visible_schema(), rows, evolving=evolving, casting=asked.casting)
    return stored.but(definition=old.but(columns=schema.json()))


def fitted_rows(
    house: Lakehouse, plan: Relation, stored: TableState | None, asked: Write
) -> Relation:
    plan = _named(house, plan, stored, asked)
    plan = with_redacted_names(
        plan, house.catalog.schema, None if _replaces_schema(asked) else stored
    )
    if stored is None or _replaces_schema(asked):
        return plan
    missing = schemas.defaults(stored.visible_schema(), house.catalog.schema(plan).names)
    return build.with_columns(plan, missing) if missing else plan


def _replaces_schema(asked: Write) -> bool:
    return asked.mode == "replace" or (asked.mode == "overwrite" and asked.is_on("overwriteSchema"))


def _named(house: Lakehouse, plan: Relation, stored: TableState | None, asked: Write) -> Relation:
    """INSERT names its values by position, and casts them."""
    wanted = stored.visible_schema() if stored and asked.existing else asked.schema
    if not asked.casting or wanted is None:
        return plan
    given = house.catalog.schema(plan)
    names = given.names
    if asked.by_position or not asked.existing:
        names = [spelt_as_in(wanted, name) for name in asked.columns] or wanted.names
        if len(names) != len(given):
            raise AnalysisError(f"The write has {len(given)} values for {len(names)} columns.")
    fields = {field.name.lower(): field for field in wanted}
    values = [
        schemas.assigned(column(name), own.dataType, fields.get(name.lower(), own))
        for name, own in zip(names, given, strict=True)
    ]
    if names == given.names and values == [*map(column, names)]:
        return plan
    return build.select(build.renamed(plan, names), map(build.alias, values, names))


def _lower(names: tuple[str, ...]) -> list[str]:
    return [name.lower() for name in names]
