"""Goes through a plan from the top, and builds the flat one."""

from assay.logical import operators, tree
from assay.logical.flatten.chains import merged_chain
from assay.logical.flatten.conditions import balance_conditions
from assay.logical.flatten.unions import balanced_union
from assay.logical.long import limits
from assay.logical.long.segments import Gaps, with_inputs
from assay.logical.resolver import Resolver
from assay.logical.tree import Relation


def flattened(plan: Relation, resolver: Resolver) -> Relation:
    """A short plan stays as it is, and one that is past a limit is refused."""
    if not limits.check(plan):
        return plan
    named, gaps = _named_ids(plan), Gaps[Relation]()

    def segment(node: Relation) -> Relation:
        if steps := merged_chain(node, named, gaps.gap):
            return _stacked(steps)
        return balanced_union(node, named, gaps.gap, resolver) or with_inputs(node, gaps.gap)

    made = gaps.filled(gaps.gap(plan), segment)
    for node in tree.walk(made):
        balance_conditions(node)
    return made


def _stacked(steps: list[Relation]) -> Relation:
    """Each step becomes the input of the next."""
    made = slot = Relation()
    for step in reversed(steps):
        slot.CopyFrom(step)
        slot = tree.body(slot).input
    return made


def _named_ids(plan: Relation) -> set[int]:
    """The steps that must stay, since a `df["x"]` further up than the next step names them."""
    named = set()
    for node in tree.walk(plan):
        below = tree.inputs(node)
        is_chain = tree.kind(node) in operators.PROJECTS or node.HasField("filter")
        own = below[0].common.plan_id if below and is_chain else None
        for part in tree.walk_expressions(node):
            plan_id = getattr(tree.body(part), "plan_id", 0)
            if plan_id != own or not part.HasField("unresolved_attribute"):
                named.add(plan_id)
    return named - {0}
