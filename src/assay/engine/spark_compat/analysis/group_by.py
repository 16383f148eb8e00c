"""One plain GROUP BY over columns, whose outputs are single aggregates. All else is computed
below or above it.

Grouping sets repeat each row once for each set, with NULL for the keys that the set leaves out.
"""

from collections.abc import Sequence

from pyspark.sql.types import ByteType, LongType

from assay.engine.spark_compat.analysis import projections, row_order, shapes
from assay.engine.spark_compat.analysis.frames import Attribute, Frame
from assay.engine.spark_compat.analysis.name_scope import NameScope, Output
from assay.engine.spark_compat.analysis.nodes import Node
from assay.engine.spark_compat.analysis.subqueries import without_subqueries
from assay.engine.spark_compat.operands import fingerprint
from assay.errors import CodeError
from assay.logical import build, tree
from assay.logical.functions import function_name, is_aggregate
from assay.logical.tree import Expression


class Grouping:
    def __init__(
        self, scope: NameScope, keys: Sequence[Output], sets: Sequence[Sequence[int]] | None = None
    ) -> None:
        """`sets` hold positions in `keys`, of which no two are equal."""
        self.scope, self._keys, self._sets = scope, keys, sets
        self._position: Expression | None = None
        self._set = scope.context.fresh()
        self._names = {fingerprint(key.value): self._key_name(key) for key in keys}
        grouped = list(self._names.values())
        if sets is not None:
            grouped = self._expand(sets)
        self._kinds = {tree.kind(key.value) for key in keys}
        self._calls: dict[bytes, str] = {}
        self.node = scope.node.aggregate(grouped, {})

    def result(self, outputs: Sequence[Output], shown: int = 0) -> Frame:
        """The first `shown` outputs are keys."""
        context = self.scope.context
        above = [it._replace(value=self.key_for(it.value)) for it in outputs[:shown]]
        above += [it._replace(value=self.above(it.value)) for it in outputs[shown:]]
        if not self.node.body.aggregate.aggregate_expressions and not self._keys:
            self._column_for(build.count())
        pairs = zip(self._keys, self._names.values(), strict=True)
        known = [
            key.source._replace(stored=name)
            if key.source
            else Attribute(key.names[0], name, next(context.numbers))
            for key, name in pairs
        ]
        context.grouped.update(it.identity for it in known)
        scope = NameScope(Frame(self.node, known), context)
        columns = [it for output in above for it in projections.generated(scope, output)]
        made = projections.projected(scope, columns)
        made.grouping, made.below = self, None
        return made

    def above(self, value: Expression) -> Expression:
        """A resolved expression in terms of the aggregate's columns, to which it may add."""
        loose = []

        def rule(part: Expression) -> Expression | None:
            if function_name(part) in shapes.GROUPING:
                return self._left_out(part)
            if is_aggregate(part):
                return self._aggregated(part)
            if tree.kind(part) in self._kinds - {"literal"} and self.is_key(part):
                return self.key_for(part)
            if name := shapes.name_in(part):
                loose.append(name)
            return None

        made = tree.substitute(value, rule)
        own = {it.stored: it.name for it in self.scope.frame.columns}
        if not (loose := [name for name in loose if name in own]):
            return made
        if not shapes.name_in(value) and not any(map(is_aggregate, shapes.walk(value))):
            return self._column_for(value)  # the rules may know it for an aggregate, or refuse it
        raise CodeError(
            f"Column `{own[loose[0]]}` is neither in GROUP BY nor inside an aggregate.",
            hint="Add it to GROUP BY, or wrap it in any_value().",
        )

    def is_key(self, value: Expression) -> bool:
        return fingerprint(value) in self._names

    def key_for(self, value: Expression) -> Expression:
        return build.column(self._names[fingerprint(value)])

    def _key_name(self, key: Output) -> str:
        value = projections.evaluated(self.scope, key)
        return shapes.name_in(value if key.source else self.scope.add(value))

    def _expand(self, sets: Sequence[Sequence[int]]) -> list[str]:
        scope, number = self.scope, build.column(self._set)
        numbers = build.call("array", *map(build.literal, range(len(sets))))
        each = build.alias(build.call("explode", numbers), self._set)
        masked = {}
        for at, (key, name) in enumerate(list(self._names.items())):
            holding = [build.literal(n) for n, members in enumerate(sets) if at in members]
            is_held = build.call("in", number, *holding) if holding else build.literal(False)
            self._names[key] = scope.context.fresh()
            masked[self._names[key]] = build.call("when", is_held, build.column(name))
        scope.node = scope.node.select([build.star(), each]).with_columns(masked)
        return [*masked, self._set]

    def _left_out(self, call: Expression) -> Expression:
        """`grouping` and `grouping_id`: a bit for each key, set where the row's set lacks it."""
        name, known = function_name(call), list(self._names)
        asked = list(map(fingerprint, tree.expressions(call)))
        if self._sets is None:
            raise CodeError(f"`{name}` needs ROLLUP, CUBE or GROUPING SETS.")
        is_one = name == "grouping"
        if (len(asked) != 1 or asked[0] not in known) if is_one else asked not in ([], known):
            raise CodeError(f"`{name}` must be given the columns that the query groups by.")
        positions = [known.index(it) for it in asked or known][::-1]
        bits = [
            sum(1 << bit for bit, at in enumerate(positions) if at not in members)
            for members in self._sets
        ]
        picked = build.call(
            "get", build.call("array", *map(build.long, bits)), build.column(self._set)
        )
        return build.cast(picked, ByteType() if is_one else LongType())

    def _aggregated(self, call: Expression) -> Expression:
        scope = self.scope
        if shapes.has(call, "subquery_expression"):
            call = without_subqueries(scope, call)
        for argument in tree.expressions(call):
            if any(map(is_aggregate, shapes.walk(argument))):
                raise CodeError("An aggregate cannot hold another.", place=tree.place_of(call))
            if shapes.is_random(argument):  # Sail takes nothing volatile in an aggregate
                argument.CopyFrom(scope.add(row_order.with_order(scope, argument)))
        grouped = [key.source.identity for key in self._keys if key.source and not self._sets]
        order = row_order.for_picking(scope.frame, grouped)
        if not (order and row_order.follows_order(call)):
            return self._column_for(call)
        self._position = self._position or row_order.position(scope, order)
        return tree.substitute(
            row_order.by_position(call, self._position),
            lambda part: self._column_for(part) if is_aggregate(part) else None,
        )

    def _column_for(self, call: Expression) -> Expression:
        key = fingerprint(call)
        if key not in self._calls:
            self._calls[key] = name = self.scope.context.fresh()
            self._aggregate.body.aggregate.aggregate_expressions.add().CopyFrom(
                build.alias(call, name)
            )
        self._aggregate.inputs = [self.scope.node]
        return build.column(self._calls[key])

    @property
    def _aggregate(self) -> Node:
        """Columns may have been computed at `node` since, for steps further up."""
        node = self.node
        while node.kind != "aggregate":
            (node,) = node.inputs
        return node
