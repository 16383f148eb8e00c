"""What a piece of SQL can see: its text and parameters, named queries, and the columns in FROM."""

import zlib
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property, reduce
from itertools import count

from pyspark.sql.types import DataType, StructType
from sqlglot import exp

from assay.errors import CodeError, Place, UnknownColumnError, UnsupportedError, nearest
from assay.logical import build, tree
from assay.logical.names import parse_name
from assay.logical.resolver import Resolver
from assay.logical.tree import Expression, Relation
from assay.sql.tokenizer import Text

Parts = tuple[str, ...]

_CLAUSES = {"with_": "WITH", "from_": "FROM", "on": "DISTINCT ON", "limit_options": "PERCENT"}


def folded(parts: Parts) -> Parts:
    return tuple(part.lower() for part in parts)


def parts_of(value: Expression) -> Parts:
    """The name of a column reference. Empty for any other expression."""
    written = value.unresolved_attribute.unparsed_identifier
    return parse_name(written) if written else ()


def field_of(value: Expression, path: Parts) -> Expression:
    if parts := parts_of(value):
        return build.column(*parts, *path)
    return reduce(build.item, map(build.literal, path), tree.copy(value))


@dataclass(frozen=True)
class Context:
    """One SQL text that is being lowered. A nested query gets a copy that sees more."""

    text: Text
    resolver: Resolver
    lower_query: Callable[[exp.Expr, "Context"], Relation]
    parameters: Mapping[str | int, Expression] = field(default_factory=dict)
    views: Mapping[str, Callable[[], Relation]] = field(default_factory=dict)
    windows: Mapping[str, exp.Expr] = field(default_factory=dict)
    outer: "Scope | None" = None
    subqueries: dict[int, Relation] = field(default_factory=dict)
    numbers: Iterator[int] = field(default_factory=count)

    def temporary(self) -> str:
        return f"__sql_{next(self.numbers)}"

    def register(self, subquery: Relation) -> int:
        """Give a subquery its plan id: the same for the same text, and far above PySpark's."""
        plan_id = ((zlib.crc32(self.text.sql.encode()) + 1) << 24) + next(self.numbers)
        subquery.common.plan_id = plan_id
        self.subqueries[plan_id] = subquery
        return plan_id

    def attach(self, relation: Relation) -> Relation:
        """The relation together with the subqueries that its expressions use."""
        found = tree.walk_expressions(relation) if self.subqueries else ()
        used = self.subqueries.keys() & {part.subquery_expression.plan_id for part in found}
        if not used:
            return relation
        made = Relation()
        made.with_relations.root.CopyFrom(relation)
        made.with_relations.root.common.ClearField("plan_id")
        for plan_id in sorted(used):
            made.with_relations.references.add().CopyFrom(self.subqueries[plan_id])
        return made

    def place(self, node: exp.Expr) -> Place | None:
        if self.text.place is None:
            return None
        offsets = (part.meta["offset"] for part in node.walk(bfs=False) if "offset" in part.meta)
        return self.text.place_at(next(offsets, 0))

    def placed(self, made: tree.Node, node: exp.Expr) -> tree.Node:
        if place := self.place(node):
            tree.set_place(made, place)
        return made

    def wrong(self, message: str, node: exp.Expr, hint: str = "") -> CodeError:
        return CodeError(message, hint=hint, place=self.place(node))

    def refusal(self, what: str, node: exp.Expr, hint: str = "") -> UnsupportedError:
        return UnsupportedError(f"{what} is not supported.", hint=hint, place=self.place(node))

    def only(self, node: exp.Expr, handled: str) -> None:
        """Refuse a node on which sqlglot recorded more than the arguments that we lower."""
        for key, value in node.args.items():
            if value and key not in handled.split():
                clause = _CLAUSES.get(key, key.replace("_", " ").upper())
                raise self.refusal(f"{clause} in this {node.key.upper()}", node)


@dataclass(frozen=True)
class FromColumn:
    label: str  # of its table, in lower case
    name: str
    value: Expression
    hidden: bool = False  # one side's key in a USING join, which only its label reaches

    def expression(self) -> Expression:
        same_name = parts_of(self.value)[-1:] == (self.name,)
        return self.value if same_name else build.alias(self.value, self.name)


@dataclass(frozen=True)
class Scope:
    """The rows of a FROM clause, and the ways in which their columns can be named."""

    context: Context
    relation: Relation | None = None
    labels: Parts = ()
    # A table's longer names, such as `schema.t`, with the label that the engine knows it by.
    long_names: Mapping[Parts, str] = field(default_factory=dict)
    listing: Callable[[], list[FromColumn]] | None = None  # for anything but a single table
    # Sail forgets labels above a lateral view and the sides of a USING join's keys. There names
    # are looked up in the listing, and `*` is expanded if the engine's columns are not the user's.
    mapped: bool = False
    keeps_star: bool = True

    @property
    def rows(self) -> Relation:
        if self.relation is None:
            raise CodeError("This expression needs a table.", place=self.context.text.place)
        return self.relation

    @cached_property
    def all_columns(self) -> list[FromColumn]:
        if self.listing:
            return self.listing()
        label = self.labels[:1]
        names = self.context.resolver(self.rows).names
        return [FromColumn("".join(label), name, build.column(*label, name)) for name in names]

    def columns(self, target: Parts = ()) -> list[FromColumn]:
        """What `*` or `target.*` stands for."""
        if not target:
            return [column for column in self.all_columns if not column.hidden]
        if len(target) == 1 and target[0].lower() in self.labels:
            return [column for column in self.all_columns if column.label == target[0].lower()]
        struct = self.column(target)
        found = self.context.resolver(build.select(self.rows, [struct]))[0].dataType
        if not isinstance(found, StructType):
            message = f"`{'.'.join(target)}` is neither a table nor a struct."
            raise CodeError(message, place=self.context.text.place)
        return [FromColumn("", name, field_of(struct, (name,))) for name in found.names]

    def has(self, name: str) -> bool:
        return self.relation is not None and bool(self.matching("", name))

    def type_of(self, value: Expression) -> DataType | None:
        """None where it needs more than these rows. A real mistake is reported later."""
        if self.relation is None:
            return None
        try:
            return self.context.resolver(build.select(self.relation, [value]))[0].dataType
        except CodeError:
            return None

    def matching(self, label: str, name: str) -> list[FromColumn]:
        among = self.columns((label,) if label else ())
        return [column for column in among if column.name.lower() == name.lower()]

    def column(self, written: Parts) -> Expression:
        """A reference to the column that the user named so."""
        parts = self.shorten(written)
        label, rest = self.split(parts)
        if self.mapped and len(found := self.matching(label, rest[0])) == 1:
            alike = [column for column in self.all_columns if column.name.lower() == rest[0]]
            if label or len(alike) > 1:
                return field_of(found[0].value, parts[len(parts) - len(rest) + 1 :])
        if not label and len(parts) > 1 and self.context.outer:
            return self.context.outer.column(parts)
        return build.column(*parts)

    def shorten(self, parts: Parts, *, star: bool = False) -> Parts:
        """A column's name, or what comes before `.*`, with no more than a label before it."""
        lower = folded(parts)
        lengths = range(2, min(len(parts) - (not star), 3) + 1)
        for length in reversed(lengths):
            if label := self.long_names.get(lower[:length]):
                return (label, *parts[length:])
        # FROM may leave out the schema and catalog that the column spells out.
        for length in lengths:
            label = self.long_names.get(lower[length - 1 : length])
            if label and lower[0] not in self.labels and not self.has(parts[0]):
                return (label, *parts[length:])
        return parts

    def split(self, parts: Parts) -> tuple[str, Parts]:
        """A column's label, if it has one, and the rest of its name, both in lower case."""
        lower = folded(parts)
        return (lower[0], lower[1:]) if lower[1:] and lower[0] in self.labels else ("", lower)

    def unknown(self, parts: Parts, node: exp.Expr) -> UnknownColumnError:
        hint, place = nearest(parts[-1], [c.name for c in self.columns()]), self.context.place(node)
        return UnknownColumnError(
            f"There is no column `{'.'.join(parts)}`.", hint=hint, place=place
        )


def star(target: Parts) -> Expression:
    made = build.star()
    if target:
        made.unresolved_star.unparsed_target = ".".join([*map(build.quote, target), "*"])
    return made


def one_row() -> Relation:
    """The input of a SELECT with no FROM."""
    numbers = Relation()
    numbers.range.end = numbers.range.step = 1
    return build.select(numbers, [build.alias(build.column("id"), "__sql_row")])
