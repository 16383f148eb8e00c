"""Replaces a part of a plan with the stored rows that it has already produced.

The rest of the query may name columns by an alias or a DataFrame inside that plan, and a join may
have given two columns one name. So the aliases, ids and joins are rebuilt over the staged rows.
"""

from collections.abc import Iterator, Sequence, Set
from dataclasses import dataclass, replace
from itertools import count

from pyspark.sql.connect import proto
from pyspark.sql.types import NullType, StructType

from assay.errors import CodeError
from assay.execution.dropped_rows.conditions import labels_in, path_of
from assay.logical import build, columns, driving_path, functions, operators, tree
from assay.logical.build import alias, call, column, literal
from assay.logical.resolver import Resolver
from assay.logical.schemas import repeats_a_name
from assay.logical.tree import Expression, Relation

_STORED, _ROW = columns.PREFIX + "stored_", columns.PREFIX + "stored_row"
_NEED_ORDER = operators.BY_POSITION | operators.UNKNOWN | {"deduplicate"}


@dataclass(frozen=True)
class _Column:
    name: str
    value: Expression
    place: int
    """Among the columns of the node that is being rebuilt."""


def to_store(rows: Relation, schema: StructType) -> Relation:
    """Parquet needs distinct names, and has no type for a bare NULL."""
    names = [f"{_STORED}{index}" for index in range(len(schema))]
    kept = [name for name, own in zip(names, schema, strict=True) if own.dataType != NullType()]
    number = alias(call("monotonically_increasing_id"), _ROW)
    return build.select(build.renamed(rows, names), [*kept, number])


def stand_in(plan: Relation, node: Relation, stored: Relation, resolver: Resolver) -> Relation:
    """For this node of the plan, which may change. A CodeError says that there can be none."""
    above = _ancestors(plan, node)
    if any(one.HasField("sort") for one in driving_path.walk(node)) and any(
        map(_needs_order, above)
    ):
        raise CodeError("Staged rows have no order.")
    for one in above:
        _spell_out_frames(one, resolver)
    schema = resolver(node)
    wanted = [
        _Column(own.name, literal(None) if own.dataType == NullType() else column(name), index)
        for index, own in enumerate(schema)
        for name in [f"{_STORED}{index}"]
    ]
    parts = [(one, part) for one in above for part in tree.walk_expressions(one)]
    ids = {getattr(tree.body(part), "plan_id", 0) for _, part in parts} - {0}
    # These may mean other columns than those of their name, or of their side of a join.
    delicate = [
        part
        for one, part in parts
        if part.unresolved_star.ListFields()
        or (part.unresolved_attribute.plan_id and tree.kind(one) in ("filter", "sort"))
    ]
    if any(_is_hidden_key(part, node) for _, part in parts):
        raise CodeError("Staged rows hold the key of a USING join only once.")
    apart = repeats_a_name(schema) or len(set(labels_in(node))) > 1
    for splitting in (True, False) if apart else (False, True):
        builder = _Builder(stored, ids, resolver, splitting)
        made = build.drop(builder.rebuilt(node, wanted), builder.row_numbers)
        if _names(made, build.star(), resolver) == columns.visible(schema.names) and all(
            _names(made, part, resolver) == _names(node, part, resolver) for part in delicate
        ):
            return made
    raise CodeError("The query names columns in a way that staged rows cannot follow.")


class _Builder:
    def __init__(self, stored: Relation, ids: Set[int], resolver: Resolver, splitting: bool):
        self._stored = stored
        self._ids = ids
        self._resolver = resolver
        self._splitting = splitting
        self._numbers = count()
        self.row_numbers: list[str] = []

    def rebuilt(self, node: Relation, wanted: Sequence[_Column]) -> Relation:
        """The wanted columns in their order, and some of `row_numbers`."""
        passed = []
        while (below := self._passing(node, wanted)) is not None:
            passed.append(node)
            node, wanted = below
        if node.HasField("join") and self._splitting:
            made = self._joined(node, wanted)
            passed.append(node)
        else:
            self.row_numbers.append(f"{_ROW}_{next(self._numbers)}")
            listed = [alias(one.value, one.name) for one in wanted]
            made = build.select(self._stored, [*listed, alias(column(_ROW), self.row_numbers[-1])])
            if label := next(labels_in(node), None):
                made = build.named(made, label)
            passed += _parents_first(node)
        for one in reversed(passed):
            made = self._known_as(made, one)
        return made

    def _passing(
        self, node: Relation, wanted: Sequence[_Column]
    ) -> tuple[Relation, Sequence[_Column]] | None:
        """The node's one input, if the columns can be told there."""
        one_sided = operators.is_one_sided(node)
        if not driving_path.below(node):
            return None
        if tree.kind(node) in operators.KEEPS_PLACES or (one_sided and not node.join.using_columns):
            return driving_path.below(node)[0], wanted
        if node.HasField("drop") and not node.drop.columns:
            dropped = {name.lower() for name in node.drop.column_names}
            names = self._resolver(node.drop.input).names
            kept = [at for at, name in enumerate(names) if name.lower() not in dropped]
            return node.drop.input, _moved(wanted, kept, len(names))
        return None

    def _joined(self, node: Relation, wanted: Sequence[_Column]) -> Relation:
        left = [name.lower() for name in self._resolver(node.join.left).names]
        if keys := [name.lower() for name in node.join.using_columns]:
            right = [name.lower() for name in self._resolver(node.join.right).names]
            rest = [at for at, name in enumerate([*left, *right]) if name not in keys]
            wanted = _moved(wanted, [0] * len(keys) + rest, len(left) + len(right))
        others = [replace(one, place=one.place - len(left)) for one in wanted]
        others = [one for one in others if one.place >= 0]
        own = self.rebuilt(node.join.left, [one for one in wanted if one.place < len(left)])
        if not others:
            return own
        number = column(self.row_numbers[-1])
        other = self.rebuilt(node.join.right, others)
        return build.join(own, other, "inner", call("==", number, column(self.row_numbers[-1])))

    def _known_as(self, rows: Relation, node: Relation) -> Relation:
        if node.HasField("subquery_alias"):
            rows = build.named(rows, node.subquery_alias.alias)
        if node.common.plan_id in self._ids:
            rows = build.where(rows, literal(True))
            rows.common.plan_id = node.common.plan_id
        return rows


def _parents_first(node: Relation) -> list[Relation]:
    """Bare nodes with the ids inside it."""
    ids = dict.fromkeys(one.common.plan_id for one in tree.walk(node))
    return [Relation(common=proto.RelationCommon(plan_id=plan_id)) for plan_id in ids]


def _moved(wanted: Sequence[_Column], places: Sequence[int], beyond: int) -> list[_Column]:
    """Columns that were added further up have no place here, and stay at the end."""
    return [
        replace(one, place=places[one.place] if one.place < len(places) else beyond)
        for one in wanted
    ]


def _spell_out_frames(node: Relation, resolver: Resolver) -> None:
    """`df["*"]` would take in every column that the stand-in has at that place."""
    if not any(item.unresolved_star.plan_id for item in node.project.expressions):
        return
    items = []
    for item in map(tree.copy, node.project.expressions):
        if plan_id := item.unresolved_star.plan_id:
            for name in resolver(build.select(node.project.input, [item])).names:
                items.append(column(name))
                items[-1].unresolved_attribute.plan_id = plan_id
        else:
            items.append(item)
    del node.project.expressions[:]
    node.project.expressions.extend(items)


def _ancestors(plan: Relation, node: Relation) -> list[Relation]:
    def paths(at: Relation) -> Iterator[list[Relation]]:
        if at is node:
            yield []
        else:
            yield from ([at, *path] for child in tree.inputs(at) for path in paths(child))

    return next(paths(plan))


def _is_hidden_key(part: Expression, rows: Relation) -> bool:
    """After an outer join, one side's key may be NULL where the merged key is not."""
    if not part.HasField("unresolved_attribute"):
        return False
    *table, name = path_of(part)
    return bool(table or part.unresolved_attribute.plan_id) and any(
        name.lower() in map(str.lower, node.join.using_columns)
        for node in driving_path.walk(rows)
        if driving_path.below(node)
        and node.HasField("join")
        and driving_path.join_type(node).endswith("outer")
    )


def _needs_order(node: Relation) -> bool:
    return tree.kind(node) in _NEED_ORDER or functions.sees_other_rows(node)


def _names(rows: Relation, item: Expression, resolver: Resolver) -> list[str] | None:
    try:
        return columns.visible(resolver(build.select(rows, [item])).names)
    except CodeError:
        return None
