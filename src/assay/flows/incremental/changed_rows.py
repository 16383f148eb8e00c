"""Plans for the rows that a query has lost or gained since its inputs were last read.

Each is the query itself with one input, or one on each side of a union, cut down to what changed.
Together they give every row that differs between the old answer and the new one, and perhaps some
that do not.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import zip_longest

from assay.logical import build, driving_path, keys, tree
from assay.logical.scans import Scan, World, scan_of
from assay.logical.tree import Relation

HasRows = Callable[[Scan], bool]

_CHANGED: dict[World, World] = {"old": "removed", "new": "added"}


def changed_rows(plan: Relation, has_rows: HasRows) -> list[Relation]:
    """`has_rows` says whether a scan has any in the world `added` or `removed`."""
    return [one for world in _CHANGED for one in _variants(_in_world(plan, world), world, has_rows)]


def _variants(node: Relation, world: World, has_rows: HasRows) -> Iterator[Relation]:
    if scan := scan_of(node):
        if has_rows(changed := replace(scan, world=_CHANGED[world])):
            made = tree.copy(node)
            tree.replace(made, changed.relation())
            yield made
        return
    followed = driving_path.below(node)
    # The sides of a union change in one plan. A plan for each would hold all the others too.
    for variants in zip_longest(*(_variants(child, world, has_rows) for child in followed)):
        pairs = zip(followed, variants, strict=True)
        yield _with(node, [(old, new or _in_world(old, "none")) for old, new in pairs])
    if tree.kind(node) == "join":
        yield from _by_other_side(node, world, has_rows)


def _by_other_side(join: Relation, world: World, has_rows: HasRows) -> Iterator[Relation]:
    (own,), side = driving_path.below(join), driving_path.other_side(join)
    if driving_path.join_type(join) in ("inner", "cross"):
        for variant in _variants(side, world, has_rows):
            yield _with(join, [(side, variant)])
        return
    # A row that gains its first match, or loses its last, changes in both worlds.
    for variant in changed_rows(side, has_rows):
        yield _with(join, [(own, _meeting(join, own, variant))])


def _meeting(join: Relation, own: Relation, other: Relation) -> Relation:
    """The rows of `own` that the join would match with some row of `other`."""
    if names := list(join.join.using_columns):
        # The user's aliases must go on naming the sides of their own join, and its keys.
        unlabelled = build.named(other, "assay_changed")
        return keys.matching(own, [*map(build.column, names)], unlabelled, names)
    meeting = tree.copy(join)
    meeting.ClearField("common")
    meeting.join.join_type = join.join.JOIN_TYPE_LEFT_SEMI
    meeting.join.left.CopyFrom(own)
    meeting.join.right.CopyFrom(other)
    return meeting


def _with(node: Relation, swaps: list[tuple[Relation, Relation]]) -> Relation:
    made = tree.copy(node)
    for original, slot in zip(tree.inputs(node), tree.inputs(made), strict=True):
        for old, new in swaps:
            if old is original:
                slot.CopyFrom(new)
    return made


def _in_world(plan: Relation, world: World) -> Relation:
    return tree.rewrite(
        plan,
        lambda node: replace(scan, world=world).relation() if (scan := scan_of(node)) else None,
    )
