"""Resolves the expressions of one relation, and computes below it what they need."""

from collections.abc import Callable, Iterable, Sequence
from functools import reduce
from typing import NamedTuple

from pyspark.sql.types import DataType, StructType

from assay.engine.spark_compat.analysis import compared, references, shapes
from assay.engine.spark_compat.analysis.context import Analysis
from assay.engine.spark_compat.analysis.frames import Attribute, Frame
from assay.engine.spark_compat.analysis.nodes import Node, carry
from assay.engine.spark_compat.analysis.references import Found
from assay.engine.spark_compat.names import column_name, uncast
from assay.errors import CodeError
from assay.logical import build, tree
from assay.logical.functions import GENERATORS, function_name, is_aggregate
from assay.logical.names import split_name
from assay.logical.tree import Expression

_STARS = ("unresolved_star", "unresolved_regex")
_NAMES_ITS_ARGUMENTS = ("struct", "arrays_zip")
_TAKE_A_UNIT = frozenset(
    {"date_add", "date_diff", "dateadd", "datediff", "timestampadd", "timestampdiff"}
)
_NO_PARENTHESES = ("current_date", "current_timestamp", "current_user", "session_user", "user")


class Output(NamedTuple):
    value: Expression
    names: Sequence[str]
    """Several for a generator, or none if it is to name its columns itself."""
    source: Attribute | None = None
    """The input's column, if this only passes it on."""
    metadata: str = ""
    kinds: frozenset[str] = frozenset()
    """The kinds of expression in it, and the names of its functions."""


class NameScope:
    def __init__(self, frame: Frame, context: Analysis, *, missing: bool = False) -> None:
        self.frame, self.context, self._missing = frame, context, missing
        self.node = frame.node
        self.extras: list[str] = []
        """The columns that `node` has beside those of `frame`."""
        self.aliases: dict[str, Callable[[], Expression]] = {}
        """Earlier outputs, which a name means if the input has no such column."""
        self.is_steady = True
        self._carried: dict[tuple[Node, bytes], Expression] = {}

    def add(self, value: Expression) -> Expression:
        """A column with this value."""
        self.extras.append(name := self.context.fresh())
        self.node = self.node.with_columns({name: value})
        return build.column(name)

    def carried(self, value: Expression, origin: Node) -> Expression:
        """A column with this value over the rows of a relation further down."""
        key = origin, value.SerializeToString()
        if key not in self._carried:
            self.extras.append(name := self.context.fresh())
            carry(name, value, origin, self.node)
            self._carried[key] = build.column(name)
        return self._carried[key]

    def named(self, value: Expression) -> Expression:
        """A name for a resolved expression, to put into one that is yet to be resolved."""
        self.aliases[name := self.context.fresh()] = lambda: value
        return build.column(name)

    def done(self, node: Node) -> Frame:
        """For a node above `self.node` that keeps its columns."""
        made = self.frame.above(node.drop(self.extras))
        made.is_steady = self.is_steady
        return made

    def resolve(self, written: Expression) -> Expression:
        return self.output(written, named=False).value

    def outputs(self, written: Expression) -> list[Output]:
        """A star gives several."""
        if tree.kind(written) not in _STARS:
            return [self.output(written)]
        found = references.members(written, self.frame, self.context)
        if found is None:
            return [self.output(it) for it in self._fields(written)]
        return [Output(self._value(it), [it.column.name], it.column) for it in found]

    def output(self, written: Expression, *, named: bool = True) -> Output:
        made = tree.copy(shapes.unaliased(written))
        is_column = made.HasField("unresolved_attribute")
        slots: list[tuple[Expression, Expression, bool]] = []
        kinds = self._visit(made, slots)
        names, source = list(written.alias.name), None
        if is_column and not names:
            parts = split_name(written.unresolved_attribute.unparsed_identifier)
            names, found = parts[-1:], self._find(written)
            source = found.column if found and found.used == len(parts) else None
        elif not names and (cast := uncast(written).unresolved_attribute).HasField("plan_id"):
            names = split_name(cast.unparsed_identifier)[-1:]
        elif named and not names and function_name(made) not in GENERATORS:
            names = [column_name(made, lambda it: self._type_of_part(it, slots))]
        for slot, value, keeps_name in slots:
            name = shapes.name_in(slot)
            renamed = keeps_name and shapes.name_in(value) != name
            slot.CopyFrom(build.alias(value, name) if renamed else value)
        return Output(made, names, source, written.alias.metadata, kinds)

    def _visit(
        self, made: Expression, slots: list[tuple[Expression, Expression, bool]]
    ) -> frozenset[str]:
        """Spells out stars and fields. Each slot keeps its name, and is listed with its value."""
        kinds = set()
        pending: list[tuple[Expression, frozenset[str], bool]] = [(made, frozenset(), False)]
        while pending:
            part, variables, keeps_name = pending.pop()
            kinds.add(kind := compared.expression_kind(part))
            if kind == "unresolved_attribute":
                self._attribute(part, variables, keeps_name, slots)
                continue
            if kind in ("literal", "unresolved_named_lambda_variable"):
                continue
            if kind == "lambda_function":
                bound = (it.name_parts[0].lower() for it in part.lambda_function.arguments)
                variables = variables.union(bound)
            kinds.add(name := function_name(part))
            names_them = name in _NAMES_ITS_ARGUMENTS
            given = self._arguments(part, name, names_them, slots)
            if is_aggregate(part):
                kinds.add("aggregate function")
            pending += [(it, variables, names_them) for it in reversed(given)]
        return frozenset(kinds)

    def _arguments(
        self,
        call: Expression,
        name: str,
        keeps_name: bool,
        slots: list[tuple[Expression, Expression, bool]],
    ) -> list[Expression]:
        """Writes out the stars among them. Gives those that are yet to be resolved."""
        given = tree.expressions(call)
        if name in _TAKE_A_UNIT and len(given) == 3 and (unit := shapes.name_in(given[0])):
            given[0].CopyFrom(build.literal(unit))
        if not any(tree.kind(it) in _STARS for it in given):
            return given
        if not hasattr(tree.body(call), "arguments") or call.HasField("lambda_function"):
            raise CodeError("`*` cannot stand for one value here.", place=tree.place_of(call))
        arguments, rest = tree.body(call).arguments, []
        given = list(map(tree.copy, given))
        del arguments[:]
        counts_rows = name == "count" and not call.unresolved_function.is_distinct
        for argument in given:
            if counts_rows and len(given) == 1 and not argument.unresolved_star.unparsed_target:
                arguments.append(build.literal(1))
            elif tree.kind(argument) not in _STARS:
                rest.append(arguments.add())
                rest[-1].CopyFrom(argument)
            else:
                for output in self.outputs(argument):
                    arguments.append(build.column(output.names[0]))
                    slots.append((arguments[-1], output.value, keeps_name))
        return rest

    def _attribute(
        self,
        part: Expression,
        variables: frozenset[str],
        keeps_name: bool,
        slots: list[tuple[Expression, Expression, bool]],
    ) -> None:
        written = part.unresolved_attribute
        parts = split_name(written.unparsed_identifier) or [""]
        if parts[0].lower() in variables and not written.HasField("plan_id"):
            return
        try:
            value, used = self._meaning(part, parts)
        except CodeError as error:
            error.place = error.place or tree.place_of(part)
            raise
        if shapes.name_in(value).lower() in variables:
            value = self.add(value)
        # A field becomes an extraction, which has a rule for NULL structs.
        fields = parts[used:]
        shown = parts[used - 1]
        if shown.lower() in self.aliases and not (keeps_name or self.frame.named(shown)):
            shown = f"lateralAliasReference({shown})"
        part.CopyFrom(reduce(build.field, fields, build.column(shown)))
        for _ in fields:
            part = part.unresolved_extract_value.child
        slots.append((part, value, keeps_name and not fields))

    def _meaning(self, part: Expression, parts: Sequence[str]) -> tuple[Expression, int]:
        if found := self._find(part):
            return self._value(found), found.used
        written, first = part.unresolved_attribute, parts[0].lower()
        if first in self.aliases and not written.HasField("plan_id"):
            return self.aliases[first](), 1
        outer = self.context.outer
        while outer:
            if found := references.find(written, outer.frame, self.context):
                if found.origin:
                    raise compared.refusal("A subquery that names one side's key of a USING join")
                return outer.reference(found.column), found.used
            outer = outer.context.outer
        if len(parts) == 1 and first in (*_NO_PARENTHESES, "grouping__id"):
            return build.call(first), 1
        raise references.unknown(written.unparsed_identifier, self.frame)

    def _find(self, part: Expression) -> Found | None:
        name = part.unresolved_attribute
        return references.find(name, self.frame, self.context, missing=self._missing)

    def _value(self, found: Found) -> Expression:
        value = found.column.value
        return self.carried(value, found.origin) if found.origin else value

    def _fields(self, star: Expression) -> Iterable[Expression]:
        path = split_name(star.unresolved_star.unparsed_target)[:-1]
        struct = self.resolve(build.column(*path))
        found = self.context.type_of(self.node, struct)
        if not isinstance(found, StructType):
            raise CodeError(f"`{'.'.join(path)}` is neither a table nor a struct.")
        return [build.column(*path, name) for name in found.names]

    def _type_of_part(
        self, part: Expression, slots: Sequence[tuple[Expression, Expression, bool]]
    ) -> DataType | None:
        """None for a part that cannot stand alone, such as a lambda's variable."""
        values = {shapes.name_in(slot): value for slot, value, _ in slots}
        try:
            return self.context.type_of(self.node, shapes.with_values(part, values))
        except CodeError:
            return None
