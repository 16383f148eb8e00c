"""Adds columns to the rows of a FROM clause, and keeps the labels of those it had."""

from collections import Counter
from dataclasses import replace

from assay.logical import build
from assay.logical.tree import Expression
from assay.sql.scope import FromColumn, Parts, Scope


def widened(
    scope: Scope, value: Expression, names: Parts, label: str = "", *, hidden: bool = False
) -> Scope:
    """`value` is a generator or a plain expression. Without `names` its columns keep their own."""
    context = scope.context
    names = names or tuple(
        context.resolver(context.attach(build.select(scope.rows, [value]))).names
    )
    before = scope.all_columns
    columns = before + [FromColumn(label.lower(), name, value, hidden) for name in names]
    uses = Counter(column.name.lower() for column in columns)
    stored = [
        f"{column.label}.{column.name}" if uses[column.name.lower()] > 1 else column.name
        for column in columns
    ]
    unchanged = scope.keeps_star and max(uses.values()) == 1
    kept = [build.alias(column.value, name) for column, name in zip(before, stored, strict=False)]
    added = build.alias(value, *stored[len(before) :])
    rows = context.attach(
        build.select(scope.rows, [*([build.star()] if unchanged else kept), added])
    )
    whole = context.temporary()
    listing = [
        replace(column, value=build.column(whole, name))
        for column, name in zip(columns, stored, strict=True)
    ]
    return replace(
        scope,
        relation=build.named(rows, whole),
        labels=(*scope.labels, *filter(None, [label.lower()]), whole),
        listing=lambda: listing,
        mapped=True,
        keeps_star=unchanged and not hidden,
    )
