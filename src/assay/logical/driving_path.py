"""A plan's driving path, which leads from its output down to the scans that its rows come from."""

from collections.abc import Iterator

from assay.logical import functions, operators, tree
from assay.logical.scans import Scan, is_streaming, scan_of
from assay.logical.tree import Relation


def below(node: Relation) -> list[Relation]:
    """The inputs that this node's rows come from. It is empty if a row has no single origin."""
    kind, body = tree.kind(node), tree.body(node)
    if kind in operators.ROW_WISE or kind in operators.BY_POSITION or kind == "deduplicate":
        return [] if functions.aggregates(node) else [body.input]
    if kind == "join":
        return [body.right if _driven_by_right(node) else body.left]
    if kind == "lateral_join":
        return [body.left]
    if kind == "with_relations":
        return [body.root]
    if kind == "unpivot" and body.values.values:
        return [body.input]
    if operators.is_union_all(node):
        return [body.left_input, body.right_input]
    return []


def passed_on(end: Relation) -> list[Relation]:
    """The inputs whose rows an end of the driving path hands on, though without their origins."""
    if end.HasField("map_partitions"):
        return [end.map_partitions.input]
    if not end.HasField("set_op"):
        return []
    return [end.set_op.left_input, end.set_op.right_input][: 1 + operators.is_union(end)]


def walk(plan: Relation) -> Iterator[Relation]:
    yield plan
    for child in below(plan):
        yield from walk(child)


def ends(plan: Relation) -> list[Relation]:
    return [node for node in walk(plan) if not below(node)]


def driving_scans(plan: Relation) -> list[Scan]:
    return [scan for node in ends(plan) if (scan := scan_of(node))]


def other_side(join: Relation) -> Relation:
    return join.join.left if _driven_by_right(join) else join.join.right


def join_type(node: Relation) -> str:
    name: str = node.join.JoinType.Name(tree.body(node).join_type)
    return name.removeprefix("JOIN_TYPE_").lower()


def pairs_streams(join: Relation) -> bool:
    pairs = not operators.is_one_sided(join)
    return pairs and is_streaming(join.join.left) and is_streaming(join.join.right)


def unnamed(node: Relation) -> Relation:
    """A copy without the plan id, to put below a new node that takes that id over."""
    twin: Relation = tree.copy(node)
    twin.common.ClearField("plan_id")
    return twin


def is_local(node: Relation) -> bool:
    """Whether this node's result for a driving row is independent of the other driving rows."""
    kind = tree.kind(node)
    if kind == "join":
        preserved = "right_outer" if _driven_by_right(node) else "left_outer"
        return join_type(node) in ("inner", "cross", *operators.ONE_SIDED, preserved)
    picks = kind in operators.BY_POSITION or kind in operators.UNKNOWN or kind == "deduplicate"
    return not picks and not functions.sees_other_rows(node)


def _driven_by_right(node: Relation) -> bool:
    if operators.is_one_sided(node):
        return False
    left, right = is_streaming(node.join.left), is_streaming(node.join.right)
    return right if left != right else join_type(node) == "right_outer"
