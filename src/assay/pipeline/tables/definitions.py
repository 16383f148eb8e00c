"""What kind of table a dataset is, and the definition that it is stored under."""

import re
from collections.abc import Sequence

from pyspark.sql.types import ArrayType, BinaryType, MapType, StructType

from assay.errors import CodeError
from assay.lake.state import Definition, TableState
from assay.logical.schemas import spelt_as_in
from assay.pipeline.compiled import StoredKind
from assay.pipeline.records import Dataset
from assay.pipeline.tables import table_schema
from assay.pipeline.tables.redaction import redacted_definition

_LAYERS = ("bronze", "silver", "gold")


def kind_of(dataset: Dataset, *, streaming: bool) -> StoredKind:
    if dataset.kind == "materialized view" and streaming:
        raise CodeError(
            "A materialized view cannot read a stream.",
            hint="Read its input as a batch, or declare a streaming table.",
        )
    if dataset.kind == "table":
        return "streaming table" if streaming else "materialized view"
    return dataset.kind


def layer_of(dataset: Dataset) -> str | None:
    """From the `quality` property, else from the table's name, else from its schema's."""
    if quality := dataset.properties.get("quality"):
        return quality.lower()
    _, schema, table = dataset.name.split(".")
    words = re.findall("[a-z]+", f"{table} {schema}")
    return next((word for word in words if word in _LAYERS), None)


def definition_of(
    dataset: Dataset, outputs: Sequence[StructType], kept: TableState | None
) -> tuple[Definition, str]:
    """`kept` is the stored table, if its rows should stay. Also returns why they cannot."""
    if dataset.schema:
        schema = table_schema.from_declaration(dataset.schema, outputs)
    elif outputs or kept:
        schema = table_schema.from_queries(outputs)
    else:
        raise CodeError("This table has no flow that writes to it, and no schema.")
    conflict = ""
    if kept:
        try:
            wanted = table_schema.storable(schema) if dataset.schema else schema
            schema = table_schema.evolved(kept.visible_schema(), wanted)
        except table_schema.TypeConflictError as error:
            conflict = error.message
    schema = table_schema.storable(schema)
    partition_by = _partitions(dataset, schema)
    if kept and kept.definition.partition_by != partition_by:
        conflict = "Its partition columns have changed."
    definition = Definition(
        columns=schema.json(),
        partition_by=partition_by,
        properties=dict(dataset.properties),
        comment=dataset.comment,
    )
    return redacted_definition(definition), conflict


def _partitions(dataset: Dataset, schema: StructType) -> tuple[str, ...]:
    names = tuple(spelt_as_in(schema, name) for name in dataset.partition_by)
    for name in names:
        data_type = schema[name].dataType
        if isinstance(data_type, ArrayType | BinaryType | MapType | StructType):
            raise CodeError(f"`{name}` is a {data_type.typeName()}, and cannot be a partition.")
    if len(set(names)) == len(schema):
        raise CodeError("A table needs a column that is not a partition.")
    return names
