"""Follows some values, such as the clock's, through a plan: to its columns, or into a decision.

It goes by names, and errs on one side only: it may find a value where there is none.
"""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Generic, TypeVar

from assay.errors import CodeError
from assay.logical import build, operators, tree
from assay.logical.clock import names_in
from assay.logical.functions import function_name, generates, has_subquery
from assay.logical.names import parse_name
from assay.logical.resolver import Resolver
from assay.logical.scans import Scan, scan_of
from assay.logical.tree import Expression, Relation

Mark = TypeVar("Mark", bound=Hashable)
Marks = Mapping[str, frozenset[Mark]]
"""By the name of a column, in lower case."""

# A deduplication and a watermark decide by columns that no expression names.
_KEEP_MARKS = operators.SAME_COLUMNS - {"deduplicate", "with_watermark"} | {"drop", "fill_na"}
_STARS = ("unresolved_star", "unresolved_regex")


@dataclass
class Spread(Generic[Mark]):
    resolver: Resolver
    made_by: Callable[[Relation, Expression], Iterable[Mark]]
    """The marks of one call in a step."""
    hands_on: Callable[[Expression, Marks[Mark]], bool]
    """Whether an expression's value bears the marks in it. If not, they have decided it."""
    read_from: Callable[[Scan], Marks[Mark]] = lambda _: {}
    deciding: set[Mark] = field(default_factory=set)
    """Those that have done more than fill a column."""
    _outer: set[str] = field(default_factory=set)

    def through(self, plan: Relation) -> Marks[Mark]:
        """The marks of the plan's columns."""
        steps, waiting = [], [plan]
        while waiting:
            node = waiting.pop()
            steps.append((node, len(inputs := tree.inputs(node))))
            waiting += inputs
            self._note_subqueries(node)
        done: list[Marks[Mark]] = []
        for node, count in reversed(steps):
            below = done[len(done) - count :]
            done[len(done) - count :] = [self._step(node, below)]
        return self._visible(plan, done[0])

    def _note_subqueries(self, node: Relation) -> None:
        inner = [*node.with_relations.references]
        inner += [node.lateral_join.right] if tree.kind(node) == "lateral_join" else []
        self._outer.update(name for one in inner for n in tree.walk(one) for name in names_in(n))

    def _step(self, node: Relation, below: Sequence[Marks[Mark]]) -> Marks[Mark]:
        """A dropped column keeps its marks, as a later filter or sort can still name it."""
        if scan := scan_of(node):
            return self.read_from(scan)
        kind, marks = tree.kind(node), _merged(below)
        if kind == "lateral_join" or (marks and self._outer and has_subquery(node)):
            self._decide(marks, self._outer)
        if kind == "project":
            return self._with_items(node, node.project.expressions, marks)
        if kind == "with_columns":
            made = {one.name[0].lower(): one.expr for one in node.with_columns.aliases}
            items = [build.alias(value, name) for name, value in made.items()]
            return self._with_items(node, items, marks)
        if kind == "aggregate" and not node.aggregate.HasField("pivot"):
            for key in node.aggregate.grouping_expressions:
                self.deciding |= self._marks_in(node, key, marks)
            return self._with_items(node, node.aggregate.aggregate_expressions, marks)
        if kind != "drop":
            for expression in tree.expressions(node):
                self.deciding |= self._marks_in(node, expression, marks)
        if not marks or kind in _KEEP_MARKS:
            return marks
        return _renamed(node, marks) if kind == "with_columns_renamed" else self._moved(node, below)

    def _moved(self, node: Relation, below: Sequence[Marks[Mark]]) -> Marks[Mark]:
        kind, body = tree.kind(node), tree.body(node)
        if kind == "with_relations":
            for reference, found in zip(body.references, below[1:], strict=True):
                self._decide(found, self._visible(reference, found))
            return below[0]
        inputs = tree.inputs(node)
        sides = [self._visible(one, found) for one, found in zip(inputs, below, strict=True)]
        marks = _merged(sides)
        if kind in ("join", "lateral_join"):
            self._decide(marks, node.join.using_columns)
        elif kind == "with_watermark":
            self._decide(marks, [body.event_time])
        elif kind == "deduplicate":
            self._decide(marks, body.column_names or marks)
        elif kind == "to_df" and (names := self._names(inputs[0])):
            pairs = list(zip(names, body.column_names, strict=False))
            return _merged([{new.lower(): marks[old]} for old, new in pairs if old in marks])
        elif operators.is_union_all(node):
            return self._united(node, sides)
        else:
            self._decide(marks, marks)
            return {}
        return marks

    def _united(self, node: Relation, sides: Sequence[Marks[Mark]]) -> Marks[Mark]:
        """A column that bears a mark on one side only is made of the two."""
        left, right = map(self._names, tree.inputs(node))
        if not left or not right:
            self._decide(merged := _merged(sides), merged)
            return {}
        by_name = [(name, name) for name in {*left, *right}]
        united = []
        for first, second in by_name if node.set_op.by_name else zip(left, right, strict=False):
            found = {
                "left": sides[0].get(first, frozenset()),
                "right": sides[1].get(second, frozenset()),
            }
            both = build.call("coalesce", *map(build.column, found))
            if all(found.values()) or self.hands_on(both, _merged([found])):
                united.append({first: found["left"] | found["right"]})
            else:
                self._decide(found, found)
        return _merged(united)

    def _with_items(
        self, node: Relation, items: Iterable[Expression], marks: Marks[Mark]
    ) -> Marks[Mark]:
        seen, made = dict(marks), dict[str, frozenset[Mark]]()
        starred = False
        for item in items:
            if tree.kind(item) in _STARS:
                self._decide(marks, _target_of(item))  # the fields of a struct
                starred = True
                continue
            value = item.alias.expr if tree.kind(item) == "alias" else item
            found = self._marks_in(node, value, seen)
            names = self._names_of(node, item, ask=bool(found))
            if found and (generates(value) or not names or not self.hands_on(value, seen)):
                self.deciding |= found
                found = frozenset()
            for name in names:
                made[name] = made.get(name, frozenset()) | found
                if found:  # a later item of the same list can name it
                    seen[name] = seen.get(name, frozenset()) | found
        kept = marks if starred else {name: marks[name] for name in marks if name not in made}
        return _merged([kept, made])

    def _names_of(self, node: Relation, item: Expression, *, ask: bool) -> list[str]:
        if tree.kind(item) == "alias":
            return [name.lower() for name in item.alias.name]
        if written := item.unresolved_attribute.unparsed_identifier:
            return [parse_name(written)[-1].lower()]
        if not ask:
            return []
        own = [f"{function_name(item)}()"] if not tree.expressions(item) else []
        return [*own, *self._names(build.select(tree.body(node).input, [item]))]

    def _marks_in(self, node: Relation, value: Expression, marks: Marks[Mark]) -> frozenset[Mark]:
        parts = list(tree.walk_expressions(value))
        found = frozenset(mark for part in parts for mark in self.made_by(node, part))
        if not marks:
            return found
        counts = sum(map(_counts_rows, parts))
        stars = sum(tree.kind(part) in _STARS for part in parts) > counts
        names = marks.keys() if stars else marks.keys() & names_in(value)
        return found.union(*(marks[name] for name in names))

    def _decide(self, marks: Marks[Mark], names: Iterable[str]) -> None:
        self.deciding.update(*(marks.get(name.lower(), ()) for name in names))

    def _visible(self, node: Relation, marks: Marks[Mark]) -> Marks[Mark]:
        names = self._names(node) if marks else []
        return {name: marks[name] for name in marks if name in names or not names}

    def _names(self, node: Relation) -> list[str]:
        """None for a part of a subquery that needs the query around it."""
        try:
            return [name.lower() for name in self.resolver(node).names]
        except CodeError:
            return []


def _merged(several: Iterable[Marks[Mark]]) -> Marks[Mark]:
    merged: dict[str, frozenset[Mark]] = {}
    for marks in several:
        for name in filter(marks.get, marks):
            merged[name] = merged.get(name, frozenset()) | marks[name]
    return merged


def _renamed(node: Relation, marks: Marks[Mark]) -> Marks[Mark]:
    body = node.with_columns_renamed
    pairs = [(one.col_name, one.new_col_name) for one in body.renames]
    for old, new in (*pairs, *body.rename_columns_map.items()):
        marks = _merged([marks, {new.lower(): marks.get(old.lower(), frozenset())}])
    return marks


def _target_of(star: Expression) -> Sequence[str]:
    written = star.unresolved_star.unparsed_target.removesuffix("*").removesuffix(".")
    return parse_name(written) if written else ()


def _counts_rows(call: Expression) -> bool:
    function = call.unresolved_function
    starred = [tree.kind(one) for one in function.arguments] == ["unresolved_star"]
    return starred and function_name(call) == "count" and not function.is_distinct
