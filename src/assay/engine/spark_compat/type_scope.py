"""The columns of a rewritten relation, and their types.

Most types follow from the plan itself. Sail's analyzer is asked only for the rest.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

from pyspark.sql.types import ArrayType, DataType, MapType, StructType

from assay.engine.spark_compat import types as t
from assay.engine.spark_compat.value import Value
from assay.logical import build
from assay.logical.names import split_name
from assay.logical.resolver import Resolver
from assay.logical.tree import Expression, Relation


@dataclass(frozen=True)
class Column:
    name: str
    type: Callable[[], DataType]

    @property
    def value(self) -> Value:
        return Value(build.column(self.name), self.type)


def columns_of(schema: StructType) -> list[Column]:
    return [Column(field.name, _known(field.dataType)) for field in schema]


def _known(data_type: DataType) -> Callable[[], DataType]:
    return lambda: t.plain(data_type)


class TypeScope:
    """A rewritten relation. `columns` gives None where only the analyzer can tell."""

    def __init__(
        self,
        relation: Relation,
        analyze: Resolver,
        columns: Callable[[], Sequence[Column] | None] = lambda: None,
    ) -> None:
        self.relation = relation
        self.analyze = analyze
        self._columns = columns
        self.joins = False
        """A join lies somewhere below, which the gaps in `relation` may hide."""
        self.unites = False
        """So does a union."""

    @cached_property
    def columns(self) -> Sequence[Column]:
        known = self._columns()
        return columns_of(self.analyze(self.relation)) if known is None else known

    def named(self, name: str) -> list[Column]:
        return self._by_name.get(name.lower(), [])

    @cached_property
    def _by_name(self) -> dict[str, list[Column]]:
        index: dict[str, list[Column]] = {}
        for column in self.columns:
            index.setdefault(column.name.lower(), []).append(column)
        return index


def attribute_type(attribute: Expression, scope: TypeScope) -> DataType:
    (name,) = split_name(attribute.unresolved_attribute.unparsed_identifier)
    return scope.named(name)[0].type()


def member_type(owner: DataType, name: str) -> DataType | None:
    if isinstance(owner, StructType):
        return next((it.dataType for it in owner if it.name.lower() == name.lower()), None)
    if isinstance(owner, ArrayType):
        inner = member_type(owner.elementType, name)
        return None if inner is None else ArrayType(inner)
    return owner.valueType if isinstance(owner, MapType) else None
