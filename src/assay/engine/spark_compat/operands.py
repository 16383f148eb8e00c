"""Operands of aggregates and windows, and keys, which Sail has to recognize again.

It identifies an aggregate by a name that omits casts, so it would take `sum(x)` and
`sum(CAST(x AS INT))` for the same. And it never finds two calls of a Python function equal.
"""

from hashlib import blake2b

from assay.engine.spark_compat.slow_path import computed_once
from assay.engine.spark_compat.value import Value
from assay.logical import build, tree
from assay.logical.tree import Expression, Relation


def fingerprint(expr: Expression) -> bytes:
    """Equal for equal expressions, wherever they were written."""
    bare = tree.copy(expr)
    for part in tree.walk_expressions(bare):
        part.ClearField("common")
        if part.HasField("unresolved_attribute"):
            name = part.unresolved_attribute.unparsed_identifier
            part.unresolved_attribute.unparsed_identifier = name.replace("`", "").lower()
    return bytes(bare.SerializeToString())


def told_apart(value: Value) -> Value:
    """The value under a name of its own, if it is more than a column or a literal."""
    if value.nodes == 1 or value.expr.HasField("lambda_function"):
        return value
    return Value(build.alias(value.expr, _name(value)), lambda: value.type, [value])


class Beforehand:
    """Columns to compute first, so that a relation's expressions need only name them."""

    def __init__(self, *, is_aggregate: bool) -> None:
        self.is_aggregate = is_aggregate
        self.results: dict[str, Expression] = {}
        """The calls of aggregate functions. Sail loses one that stands near a lambda."""
        self._layers: list[dict[str, Expression]] = []

    def operand_for(self, value: Value) -> Value:
        """An aggregate's operand."""
        return self.column_for(value) if value.calls_python else value

    def result_for(self, call: Value) -> Value:
        self.results[name := _name(call)] = call.expr
        return Value(build.column(name), lambda: call.type)

    def key_for(self, value: Value) -> Value:
        """A sort key. Sail loses track of an order that is by an expression with a CASE in it."""
        return value if value.nodes == 1 else self.column_for(value)

    def around(self, node: Relation) -> Relation:
        """Adds the columns to the node's input, in place, and takes them off its output."""
        self._gather_windows()
        for columns in self._layers:
            (source,) = tree.inputs(node)
            source.CopyFrom(build.with_columns(source, columns))
        names = [name for columns in self._layers for name in columns]
        return node if self.is_aggregate else build.drop(node, names)

    def _gather_windows(self) -> None:
        """Windows of two layers are sorted apart, and may then put rows that tie in two orders."""
        values = (value for columns in self._layers[1:] for value in columns.values())
        later = b"".join(value.SerializeToString() for value in values)
        for columns in self._layers[:-1]:
            for name in [name for name, value in columns.items() if value.HasField("window")]:
                if name.encode() not in later:
                    self._layers[-1][name] = columns.pop(name)

    def column_for(self, value: Value) -> Value:
        name, serialized = _name(value), value.expr.SerializeToString()
        used = [
            at
            for at, columns in enumerate(self._layers)
            if any(earlier.encode() in serialized for earlier in columns)
        ]
        if (layer := max(used, default=-1) + 1) == len(self._layers):
            self._layers.append({})
        self._layers[layer][name] = computed_once(value)
        return Value(build.column(name), lambda: value.type)


def _name(value: Value) -> str:
    return f"__assay_{blake2b(fingerprint(value.expr), digest_size=8).hexdigest()}"
