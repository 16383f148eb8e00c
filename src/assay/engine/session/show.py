"""The rows that `show()` prints. Sail would print times and intervals in a way of its own."""

from pyspark.sql.types import StringType, StructType

from assay.engine.spark_compat.types import is_temporal
from assay.logical import build
from assay.logical.tree import Relation


def with_times_as_text(rows: Relation, schema: StructType) -> Relation:
    numbered = [f"c{at}" for at in range(len(schema))]  # names may repeat
    printed = {
        name: build.cast(build.column(name), StringType())
        for name, field in zip(numbered, schema, strict=True)
        if is_temporal(field.dataType)
    }
    if not printed:
        return rows
    return build.renamed(build.with_columns(build.renamed(rows, numbered), printed), schema.names)
