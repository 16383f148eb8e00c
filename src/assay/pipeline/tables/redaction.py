"""Takes secrets out of a table's column names, comments and properties."""

import re

from pyspark.sql.types import StructField, StructType

from assay.lake.state import Definition, TableState
from assay.logical import build, tree
from assay.logical.resolver import Resolver
from assay.logical.schemas import parse_schema
from assay.logical.tree import Relation
from assay.pipeline.api.sinks import SINK_PROPERTY
from assay.project.secrets import redact_name, redact_words, spellings

_FUNCTIONAL = ("assay.", "delta.", "pipelines.")
"""Redacting a part of these properties would change what they do."""


def with_redacted_names(plan: Relation, schema: Resolver, kept: TableState | None) -> Relation:
    """Spark names a column that has no alias after its expression, literals and all.

    A column that `kept` already has keeps its name.
    """
    if not spellings():
        return plan
    names, stored = schema(plan).names, kept.visible_schema().names if kept else []
    clean = [name if name in stored else _redacted(name, plan) for name in names]
    return plan if clean == names else build.renamed(plan, clean)


def redacted_definition(definition: Definition) -> Definition:
    if not spellings():
        return definition
    return definition.but(
        columns=StructType([*map(_commented, parse_schema(definition.columns))]).json(),
        comment=definition.comment and redact_words(definition.comment),
        properties={
            key: value
            if key.startswith(_FUNCTIONAL) and key != SINK_PROPERTY
            else redact_words(value)
            for key, value in definition.properties.items()
        },
    )


def _redacted(name: str, plan: Relation) -> str:
    if re.fullmatch(r"\w*", name) or redact_words(name) == name or not _has_secret_literal(plan):
        return redact_name(name)
    return redact_words(name)


def _has_secret_literal(plan: Relation) -> bool:
    parts = (part for node in tree.walk(plan) for part in tree.walk_expressions(node))
    texts = (part.literal.string or part.literal.binary.decode(errors="replace") for part in parts)
    return any(redact_words(text) != text for text in texts)


def _commented(field: StructField) -> StructField:
    if not isinstance(comment := field.metadata.get("comment"), str):
        return field
    notes = {**field.metadata, "comment": redact_words(comment)}
    return StructField(field.name, field.dataType, field.nullable, notes)
