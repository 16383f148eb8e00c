"""Spark finds a column whatever its case, and keeps its spelling.

Sail would not rename it, and would spell the key of a join as the call does.
"""

from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial

from assay.errors import CodeError
from assay.logical import tree
from assay.logical.resolver import Resolver
from assay.logical.tree import Relation


def respell_renames(plan: Relation, resolver: Resolver) -> Relation:
    may_differ = partial(_may_differ, cache(plan.SerializeToString))

    def respell(node: Relation) -> None:
        renames = node.with_columns_renamed.renames
        if not any(may_differ(it.col_name) for it in renames):
            return
        try:
            names = resolver(node.with_columns_renamed.input).names
        except CodeError:  # a part of a subquery, or a mistake that is reported later
            return
        for rename in renames:
            old = rename.col_name
            if old not in names:
                rename.col_name = next((name for name in names if name.lower() == old.lower()), old)
            names = [rename.new_col_name if name == rename.col_name else name for name in names]

    def respell_keys(node: Relation) -> None:
        keys = node.join.using_columns
        if not any(map(may_differ, keys)):
            return
        kept = (
            node.join.right
            if node.join.join_type == node.join.JOIN_TYPE_RIGHT_OUTER
            else node.join.left
        )
        with suppress(CodeError):
            spelt = {name.lower(): name for name in resolver(kept).names}
            for index, key in enumerate(list(keys)):
                keys[index] = spelt.get(key.lower(), key)

    return tree.rewrite(
        plan, lambda node: respell_keys(node) if node.HasField("join") else respell(node)
    )


def _may_differ(plan: Callable[[], bytes], name: str) -> bool:
    """Asking for columns is dear. The names that the engine makes up are in lower case."""
    if not (name.isascii() and name.isidentifier()):
        return True
    text, spelt = plan(), name.encode()
    if not name.islower() and b'"%s"' % spelt not in text:  # as in a table's schema
        return True
    return text.lower().count(spelt.lower()) > text.count(spelt)
