"""What a script asks to be done to a table. Queries and expressions may still hold SQL text."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from pyspark.sql.types import StructType

from assay.logical.names import parse_name
from assay.logical.tree import Expression, Relation

Mode = Literal["error", "ignore", "append", "overwrite", "replace"]
"""`overwrite` keeps the table's definition, and `replace` does not."""
When = Literal["matched", "not matched", "not matched by source"]
Assignments = Mapping[tuple[str, ...], Expression]


@dataclass(frozen=True)
class Target:
    """A table by its name, its path, or both."""

    name: tuple[str, ...] = ()
    path: str | None = None

    def __str__(self) -> str:
        return f"`{'.'.join(self.name)}`" if self.name else str(self.path)


def target_of(parts: tuple[str, ...], path: str | None = None) -> Target:
    if len(parts) == 2 and parts[0].lower() == "delta" and "/" in parts[1]:
        return Target(path=parts[1])
    return Target(parts, path)


def target_named(written: str, path: str | None = None) -> Target:
    return target_of(parse_name(written), path)


@dataclass(frozen=True, kw_only=True)
class Write:
    """Also the creation of a table."""

    target: Target
    rows: Relation | None
    mode: Mode
    format: str = "delta"
    options: Mapping[str, str] = field(default_factory=dict)
    """By keys in lower case."""
    schema: StructType | None = None
    partition_by: tuple[str, ...] = ()
    properties: Mapping[str, str] = field(default_factory=dict)
    comment: str | None = None
    existing: bool = False
    """The table must exist."""
    casting: bool = False
    """Values are cast to their columns' types, as INSERT does."""
    by_position: bool = False
    columns: tuple[str, ...] = ()
    """Those that the positions stand for, if not all."""
    replacing: Expression | None = None
    """Which rows an overwrite takes out, if not all."""

    def is_on(self, option: str) -> bool:
        return self.options.get(option.lower(), "").lower() == "true"


@dataclass(frozen=True)
class Clause:
    when: When
    action: Literal["update", "delete", "insert"]
    condition: Expression | None = None
    values: Assignments | None = None
    """None for `*`."""


@dataclass(frozen=True, kw_only=True)
class Merge:
    target: Target
    alias: str | None
    source: Relation
    condition: Expression
    clauses: tuple[Clause, ...] = ()
    evolving: bool = False


@dataclass(frozen=True, kw_only=True)
class Edit:
    """UPDATE or, with no values, DELETE."""

    target: Target
    alias: str | None = None
    condition: Expression | None = None
    values: Assignments | None = None


@dataclass(frozen=True, kw_only=True)
class CopyInto:
    target: Target
    rows: Relation
    options: Mapping[str, str]


@dataclass(frozen=True, kw_only=True)
class Alter:
    target: Target
    properties: Mapping[str, str | None] = field(default_factory=dict)
    """None takes one away. A CHECK constraint is a property."""
    added: StructType | None = None
    column: str | None = None
    """The one that `nullable` and `comment` are about. Otherwise the comment is the table's."""
    nullable: bool | None = None
    comment: str | None = None
    operation: str


@dataclass(frozen=True, kw_only=True)
class CreateView:
    name: tuple[str, ...]
    query: Relation
    mode: Mode
    temporary: bool = False


@dataclass(frozen=True)
class Drop:
    target: Target
    if_exists: bool


@dataclass(frozen=True)
class DropSchema:
    name: tuple[str, ...]
    cascade: bool
    what: Literal["schema", "catalog"] = "schema"


@dataclass(frozen=True)
class Restore:
    target: Target
    version: str | None = None
    timestamp: str | None = None


@dataclass(frozen=True)
class Describe:
    target: Target
    what: Literal["columns", "history", "detail", "properties", "nothing"]
    limit: int | None = None


@dataclass(frozen=True)
class Show:
    what: str
    """Such as `tables` or `files`."""
    within: tuple[str, ...] = ()
    """The parts of a name, or a path."""
    like: str | None = None


Command = (
    Write
    | Merge
    | Edit
    | CopyInto
    | Alter
    | CreateView
    | Drop
    | DropSchema
    | Restore
    | Describe
    | Show
)
CONSTRAINT = "delta.constraints."
