"""The columns that an expression can name, and their types.

Most types follow from the plan itself. Sail's analyzer is asked only for the rest.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from pyspark.sql.types import ArrayType, DataType, MapType, StructType

from assay.engine.exact import types as t
from assay.engine.exact.names import parts_of
from assay.engine.exact.operands import AGGREGATES
from assay.engine.exact.value import Value
from assay.errors import CodeError
from assay.query import build, tree
from assay.query.resolver import Resolver
from assay.query.tree import Expression, Relation


@dataclass(frozen=True)
class Column:
    name: str
    type: Callable[[], DataType]
    is_fixed: Callable[[], bool] = lambda: False
    """Sail may put the constant that it is made of in its place."""

    @property
    def value(self) -> Value:
        return Value(build.column(self.name), self.type)


def columns_of(schema: StructType) -> list[Column]:
    return [Column(field.name, _known(field.dataType)) for field in schema]


def _known(data_type: DataType) -> Callable[[], DataType]:
    return lambda: t.plain(data_type)


@dataclass(frozen=True)
class Label:
    """An alias of a relation. Once Sail has lost it, its columns are found by the plan id."""

    plan_id: int | None
    lost: bool = False


class Scope:
    """A rewritten relation. `columns` gives None where only the analyzer can tell."""

    def __init__(
        self,
        relation: Relation,
        analyze: Resolver,
        columns: Callable[[], Sequence[Column] | None] = lambda: None,
        *,
        below: "Scope | None" = None,
    ) -> None:
        self.relation = relation
        self.analyze = analyze
        self.below = below
        """The input, if a sort or a filter above this relation may name its columns too."""
        self.labels: Mapping[str, Label] = {}
        self.computed: Mapping[bytes, Value] = {}
        """An aggregate's columns, by the fingerprints of their expressions."""
        self._columns = columns

    @cached_property
    def columns(self) -> Sequence[Column]:
        known = self._columns()
        return columns_of(self.analyze(self.relation)) if known is None else known

    def named(self, name: str) -> list[Column]:
        return self._by_name.get(name.lower(), [])

    def is_fixed(self, value: Value) -> bool:
        """Whether a value over these rows is made of constants alone."""
        return not value.volatile and all(map(self._is_fixed, tree.walk_expressions(value.expr)))

    def _is_fixed(self, part: Expression) -> bool:
        if name := part.unresolved_attribute.unparsed_identifier:
            return any(column.is_fixed() for one in parts_of(name) for column in self.named(one))
        if part.HasField("unresolved_function"):
            return part.unresolved_function.function_name not in AGGREGATES
        return tree.kind(part) in ("alias", "cast", "literal")

    def type_of(self, expr: Expression) -> DataType:
        return self.analyze(build.select(self.relation, [expr]))[0].dataType

    def candidates(self, attribute: Expression) -> Iterator[DataType]:
        """The type under each reading of a dotted name, whatever its qualifiers may be."""
        parts = parts_of(attribute.unresolved_attribute.unparsed_identifier)
        for at, name in enumerate(parts):
            for column in self.named(name):
                found: DataType | None = column.type()
                for inner in parts[at + 1 :]:
                    found = None if found is None else member_type(found, inner)
                if found is not None:
                    yield found

    @cached_property
    def _by_name(self) -> dict[str, list[Column]]:
        index: dict[str, list[Column]] = {}
        for column in self.columns:
            index.setdefault(column.name.lower(), []).append(column)
        return index


def attribute_type(attribute: Expression, scopes: Sequence[Scope]) -> DataType:
    """The type of a column in the first of these scopes that has it."""
    readings = [(scope, list(scope.candidates(attribute))) for scope in scopes]
    types = [each for _, found in readings for each in found]
    if types and all(t.same(types[0], each) for each in types):
        return types[0]
    *nearer, (last, last_types) = [pair for pair in readings if pair[1]] or readings[:1]
    for scope, _ in nearer:
        try:
            return scope.type_of(attribute)
        except CodeError:
            continue
    return last_types[0] if len(last_types) == 1 else last.type_of(attribute)


def member_type(owner: DataType, name: str) -> DataType | None:
    if isinstance(owner, StructType):
        return next((it.dataType for it in owner if it.name.lower() == name.lower()), None)
    if isinstance(owner, ArrayType):
        inner = member_type(owner.elementType, name)
        return None if inner is None else ArrayType(inner)
    return owner.valueType if isinstance(owner, MapType) else None
