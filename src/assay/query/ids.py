"""Takes out of a plan what differs between two runs of the same code."""

from assay.query import tree
from assay.query.tree import Relation


def renumbered(relation: Relation) -> Relation:
    """A plan that means the same, with ids only where a `df.column` or a subquery needs them."""
    plain = tree.copy(relation)
    nodes = list(tree.walk(plain))
    numbers: dict[int, int] = {}
    for node in nodes:
        for part in map(tree.body, tree.walk_expressions(node)):
            if "plan_id" in part.DESCRIPTOR.fields_by_name and part.plan_id:
                part.plan_id = numbers.setdefault(part.plan_id, len(numbers) + 1)
    for node in nodes:
        number = numbers.get(node.common.plan_id)
        node.ClearField("common")
        if number:
            node.common.plan_id = number
    return plain


def without_ids(relation: Relation) -> Relation:
    """Also without line numbers, and the numbers in the names of lambdas' variables."""
    plain = renumbered(relation)
    names: dict[str, str] = {}
    for node in tree.walk(plain):
        for expression in tree.walk_expressions(node):
            expression.ClearField("common")
            if variable := expression.unresolved_named_lambda_variable.name_parts:
                variable[0] = names.setdefault(variable[0], str(len(names)))
    return plain
