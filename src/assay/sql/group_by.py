"""GROUP BY: an aggregate node for keys and aggregates, and the rest computed above it."""

from contextlib import suppress
from dataclasses import dataclass, field
from itertools import combinations, product

from pyspark.sql.connect import proto
from sqlglot import exp

from assay.errors import CodeError, Place
from assay.logical import build, tree
from assay.logical.built_in import BUILT_IN
from assay.logical.functions import DRAWN
from assay.logical.tree import Expression, Relation
from assay.sql import outputs as listed
from assay.sql import shapes
from assay.sql.expressions import Lowering
from assay.sql.outputs import Selected
from assay.sql.scope import Scope, parts_of

Sets = list[list[int]]


@dataclass
class GroupBy:
    scope: Scope
    outputs: list[Selected]
    keys: list[Expression] = field(default_factory=list)
    sets: Sets | None = None  # positions in `keys`; None for a plain GROUP BY
    _shapes: list[shapes.Shape] = field(default_factory=list)
    _names: list[str] = field(default_factory=list)
    _values: list[tuple[shapes.Shape, Expression, str]] = field(default_factory=list)

    def read(self, clause: exp.Expr) -> None:
        self.scope.context.only(clause, "expressions all rollup cube grouping_sets")
        items = clause.expressions
        if clause.args.get("all") and not items:
            for output in self.outputs:
                if not (shapes.has_aggregate(output.value) or shapes.has_window(output.value)):
                    self._position(output.value)
        elif suffix := clause.args.get("rollup") or clause.args.get("cube"):
            self.sets = _combined(suffix[0], [self._unit(item) for item in items])
        elif given := clause.args.get("grouping_sets"):
            for item in items:
                self._unit(item)
            self.sets = self._sets(given[0])
        else:
            choices = [self._sets(item) for item in items]
            if any(isinstance(item, exp.Rollup | exp.Cube | exp.GroupingSets) for item in items):
                self.sets = [[key for part in parts for key in part] for parts in product(*choices)]
        self._names = self._key_names()

    def _sets(self, item: exp.Expr) -> Sets:
        if isinstance(item, exp.GroupingSets):
            return [found for part in item.expressions for found in self._sets(part)]
        if isinstance(item, exp.Rollup | exp.Cube):
            return _combined(item, [self._unit(part) for part in item.expressions])
        return [self._unit(item)]

    def _unit(self, item: exp.Expr) -> list[int]:
        if isinstance(item, exp.Tuple):
            return [key for part in item.expressions for key in self._unit(part)]
        value = listed.at_position(item, self.outputs, self.scope) or listed.inline(
            Lowering(self.scope)(item), self.outputs, self.scope.has
        )
        if shapes.has_aggregate(value) or shapes.has_window(value):
            raise self.scope.context.wrong("GROUP BY cannot hold an aggregate or a window.", item)
        return [self._position(value)]

    def _position(self, value: Expression) -> int:
        if (index := self._find(value)) is not None:
            return index
        self.keys.append(value)
        self._shapes.append(shapes.Shape.of(value, self.scope))
        return len(self.keys) - 1

    def _find(self, value: Expression) -> int | None:
        shape = shapes.Shape.of(value, self.scope)
        return next((n for n, known in enumerate(self._shapes) if known.matches(shape)), None)

    def _key_name(self, value: Expression) -> str:
        index = self._find(value)
        return "" if index is None else self._names[index]

    def _key_names(self) -> list[str]:
        """A plain column keeps its name, unless another key has the same."""
        if self._group_type == "GROUPING_SETS":
            return [self.scope.context.temporary() for _ in self.keys]
        paths = [self.scope.split(parts_of(key))[1] for key in self.keys]
        return [
            Selected(key).name
            if len(path) == paths.count(path) == 1 or shapes.function(key) in shapes.TIME_WINDOWS
            else self.scope.context.temporary()
            for key, path in zip(self.keys, paths, strict=True)
        ]

    def is_key(self, name: str) -> bool:
        return any(self.scope.split(parts_of(key))[1] == (name.lower(),) for key in self.keys)

    def above(self, value: Expression) -> Expression:
        """The expression in terms of the aggregate's columns, to which it may add."""
        return tree.substitute(value, self._replacement)

    def _replacement(self, part: Expression) -> Expression | None:
        if shapes.function(part) in shapes.AGGREGATES:
            return build.column(self._value_name(part))
        # A constant key is left alone, as a function may need the same constant as such.
        if (name := self._key_name(part)) and not _constant(part):
            return build.column(name)
        if self._is_users_aggregate(part):
            return build.column(self._value_name(part))
        if tree.kind(part) == "unresolved_star":
            raise CodeError("List the columns of `*` in a query that groups.", place=self._place)
        return self._field_of_key(part) if parts_of(part) else None

    def _is_users_aggregate(self, part: Expression) -> bool:
        """A registered function can take a column that is no key only if it aggregates."""
        name = shapes.function(part)
        if not name.isidentifier() or name in BUILT_IN or shapes.has_aggregate(part):
            return False
        try:
            for argument in tree.expressions(part):
                self.above(argument)
        except CodeError:
            return True
        return False

    def _field_of_key(self, part: Expression) -> Expression:
        parts = parts_of(part)
        for length in range(len(parts), 0, -1):
            if name := self._key_name(build.column(*parts[:length])):
                return build.column(name, *parts[length:])
        for key, name in zip(self.keys, self._names, strict=True):
            if shapes.function(key) == parts[0].lower() and parts[0].lower() in shapes.TIME_WINDOWS:
                return build.column(name, *parts[1:])
        if self.scope.context.outer:
            return part
        self.scope.context.resolver(
            build.select(self.scope.rows, [part])
        )  # is there such a column?
        raise CodeError(
            f"Column `{'.'.join(parts)}` is neither in GROUP BY nor inside an aggregate.",
            hint="Add it to GROUP BY, or wrap it in any_value().",
            place=tree.place_of(part) or self._place,
        )

    @property
    def _place(self) -> Place | None:
        return self.scope.context.text.place

    def _value_name(self, value: Expression) -> str:
        shape = shapes.Shape.of(value, self.scope)
        for known, _, name in self._values:
            if known.matches(shape):
                return name
        self._values.append((shape, tree.copy(value), self.scope.context.temporary()))
        return self._values[-1][2]

    def named_outputs(self, lateral_from: Relation | None = None) -> list[Selected]:
        """The outputs above the aggregate, each under the name that it would have had in it.

        A subquery's WHERE may name outer columns, so a lateral one is named from its FROM alone.
        """
        unnamed = [o.value for o in self.outputs if not o.aliases and not o.name]
        names = [self.scope.context.temporary() for _ in unnamed]
        if unnamed and not self.scope.context.outer:
            names = self._engine_names(unnamed, self.scope.rows)
        elif unnamed and lateral_from:
            with suppress(CodeError):  # its FROM names an outer column too
                names = self._engine_names(unnamed, lateral_from)
        made = []
        for output in self.outputs:
            value = self.above(output.value)
            aliases = output.aliases or (output.name or names.pop(0),)
            made.append(Selected(value, () if parts_of(value) == aliases else aliases))
        return made

    def _engine_names(self, values: list[Expression], rows: Relation) -> list[str]:
        context, probe = self.scope.context, build.aggregate(rows, self.keys, values)
        if self.sets is not None:
            probe.aggregate.group_type = proto.Aggregate.GROUP_TYPE_ROLLUP
        return context.resolver(context.attach(probe)).names[-len(values) :]

    def relation(self) -> Relation:
        keys = [
            build.alias(key, name) if name.startswith("__sql_") else key
            for key, name in zip(self.keys, self._names, strict=True)
        ]
        values = [build.alias(value, name) for _, value, name in self._values]
        if not keys and not values:
            values = [build.alias(build.count(), self.scope.context.temporary())]
        made = self._node(keys, values)
        # Sail drops the table's label here, and a correlated subquery above may need it.
        if keys and self.scope.context.subqueries and len(self.scope.labels) == 1:
            return build.named(made, self.scope.labels[0])
        return made

    @property
    def _group_type(self) -> str:
        units = [[index] for index in range(len(self.keys))]
        if self.sets is None:
            return "GROUPBY"
        names = {self.scope.split(parts_of(key))[1] for key in self.keys}
        if len(names) < len(units) or any(len(name) != 1 for name in names):
            return "GROUPING_SETS"
        if self.sets == _combined(exp.Rollup(), units):
            return "ROLLUP"
        whole = len(self.sets) == 2 ** len(units) and self.sets == _combined(exp.Cube(), units)
        return "CUBE" if whole else "GROUPING_SETS"

    def _node(self, keys: list[Expression], values: list[Expression]) -> Relation:
        if self._group_type == "GROUPING_SETS":
            made = self._by_sets(keys + values)
        else:
            made = build.aggregate(self.scope.rows, keys, values)
        made.aggregate.group_type = getattr(proto.Aggregate, f"GROUP_TYPE_{self._group_type}")
        return self.scope.context.attach(made)

    def _by_sets(self, values: list[Expression]) -> Relation:
        """Sail takes the keys from the sets alone, and only as columns. So they are computed
        first, and selected among the values."""
        stored = {self.scope.context.temporary(): key for key in self.keys}
        columns = [build.column(name) for name in stored]

        def rule(part: Expression) -> Expression | None:
            if shapes.function(part) in shapes.AGGREGATES - {"grouping", "grouping_id"}:
                return part
            pairs = zip(self.keys, columns, strict=True)
            return next((c for key, c in pairs if shapes.same(key, part, self.scope)), None)

        rows = build.with_columns(self.scope.rows, stored)
        made = build.aggregate(rows, [], [tree.substitute(value, rule) for value in values])
        for positions in self.sets or ():
            members = [columns[index] for index in dict.fromkeys(positions)]
            made.aggregate.grouping_sets.add().grouping_set.extend(members)
        return made


def _constant(value: Expression) -> bool:
    return not shapes.references(value) and not shapes.calls(value, DRAWN)


def _combined(kind: exp.Expr, units: Sets) -> Sets:
    sizes = range(len(units), -1, -1)
    if isinstance(kind, exp.Rollup):
        chosen = [tuple(units[:size]) for size in sizes]
    else:
        chosen = [some for size in sizes for some in combinations(units, size)]
    return [[key for unit in some for key in unit] for some in chosen]
