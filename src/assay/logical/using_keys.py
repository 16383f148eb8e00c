"""Names the key of a USING join without its table.

Windows that are partitioned by `a.k` and by `k` then share a refresh key.
"""

from assay.logical import build, driving_path, operators, tree
from assay.logical.names import parse_name
from assay.logical.resolver import Resolver
from assay.logical.tree import Expression, Relation


def with_bare_keys(plan: Relation, resolver: Resolver) -> Relation:
    result = tree.copy(plan)
    if not any(node.join.using_columns for node in tree.walk(plan)):
        return result
    for node in driving_path.walk(result):
        if len(inputs := tree.inputs(node)) != 1:
            continue
        for part in tree.walk_expressions(node):
            named = part.unresolved_attribute
            *table, name = parse_name(named.unparsed_identifier or "_")
            if (table or named.HasField("plan_id")) and _is_key(part, name, inputs[0]):
                names = [one.lower() for one in resolver(inputs[0]).names]
                if names.count(name.lower()) == 1:
                    named.CopyFrom(build.column(name).unresolved_attribute)
    return result


def _is_key(attribute: Expression, name: str, node: Relation, *, joined: bool = False) -> bool:
    """Whether the node's column of that name is a USING key, and comes from the table named."""
    named, wanted = attribute.unresolved_attribute, name.lower()
    table = [part.lower() for part in parse_name(named.unparsed_identifier)[:-1]]
    by_id = named.HasField("plan_id") and named.plan_id == node.common.plan_id
    if table == [node.subquery_alias.alias.lower()] if table else by_id:
        return joined
    if wanted in map(str.lower, node.join.using_columns):
        how = driving_path.join_type(node)
        side = node.join.right if how == "right_outer" else node.join.left
        return how != "full_outer" and _is_key(attribute, name, side, joined=True)
    remade = any(wanted == made.name[0].lower() for made in node.with_columns.aliases)
    if remade or tree.kind(node) not in operators.KEEPS_USING:
        return False
    return any(_is_key(attribute, name, child, joined=joined) for child in driving_path.below(node))
