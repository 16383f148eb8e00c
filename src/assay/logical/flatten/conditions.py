"""Turns a long chain of AND or OR into a balanced tree."""

from assay.logical import build, tree
from assay.logical.functions import conjuncts, function_name
from assay.logical.tree import Relation

_JOINED = {"and": build.all_of, "or": build.any_of}
_FEW = 8


def balance_conditions(node: Relation) -> None:
    """Changes the node. A column with no alias is left alone, as it is named after its form."""
    is_named_by_form = tree.kind(node) in ("aggregate", "project")
    pending = [it for it in tree.expressions(node) if it.HasField("alias") or not is_named_by_form]
    while pending:
        part = pending.pop()
        if (operator := function_name(part)) in _JOINED and len(tree.expressions(part)) == 2:
            if len(terms := conjuncts(part, operator)) > _FEW:
                part.unresolved_function.CopyFrom(_JOINED[operator](terms).unresolved_function)
            pending += conjuncts(part, operator)
        else:
            pending += tree.expressions(part)
