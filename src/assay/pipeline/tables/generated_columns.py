"""The generated and identity columns of a declared schema."""

from collections.abc import Mapping
from functools import reduce

from pyspark.sql.types import StructType

from assay.errors import CodeError
from assay.logical import build, tree
from assay.logical.names import parse_name
from assay.logical.resolver import Resolver
from assay.logical.tree import Expression
from assay.pipeline.compiled import Generated, Identity
from assay.pipeline.records import Dataset
from assay.sql.lower import lower_expression


def generated_columns(dataset: Dataset, schema: StructType, resolver: Resolver) -> Generated:
    expressions, identities = {}, {}
    stored_names = {name.lower(): name for name in schema.names}
    for field in dataset.schema or ():
        name, metadata = stored_names[field.name.lower()], field.metadata
        if text := metadata.get("delta.generationExpression"):
            expressions[name] = build.cast(
                lower_expression(text, dataset.place), schema[name].dataType
            )
            resolver(build.select(build.empty(schema), [expressions[name]]))
        elif "delta.identity.start" in metadata:
            identities[name] = Identity(
                start=int(metadata["delta.identity.start"]),
                step=int(metadata["delta.identity.step"]),
            )
    return Generated({name: _expanded(name, expressions) for name in expressions}, identities)


def _expanded(
    name: str, expressions: Mapping[str, Expression], within: tuple[str, ...] = ()
) -> Expression:
    """All are computed in one step, so one that uses another takes that one's expression."""
    if name in within:
        raise CodeError(f"The generated column `{name}` is computed from itself.")
    spelt = {other.lower(): other for other in expressions}

    def expand(part: Expression) -> Expression | None:
        if not part.HasField("unresolved_attribute"):
            return None
        first, *fields = parse_name(part.unresolved_attribute.unparsed_identifier)
        if first.lower() not in spelt:
            return None
        value = _expanded(spelt[first.lower()], expressions, (*within, name))
        return reduce(build.field, fields, value)

    return tree.rewrite_expressions(expressions[name], expand)
