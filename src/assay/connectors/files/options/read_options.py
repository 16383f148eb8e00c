"""A read's options, checked and with the defaults of the reader that the user called."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from pyspark.sql.types import DataType, StructType

if TYPE_CHECKING:
    from assay.connectors.files.formats.file_format import FileFormat

AUTO_LOADERS = ("cloudfiles", "read_files")
"""The readers that take Auto Loader's options. The others are Spark's, named after a format."""

ColumnPath = tuple[str, ...]
"""A column and the steps into it, as in a hint: fields, `element`, `key` and `value`."""


@dataclass(frozen=True)
class ValueOptions:
    """How values are spelt."""

    zone: str = "UTC"
    date_format: str | None = None
    timestamp_format: str | None = None
    local_timestamp_format: str | None = None
    decimal_mark: str | None = None
    non_numbers: tuple[tuple[str, str], ...] = ()
    prefer_date: bool = True
    exact: bool = False
    """A value fits only if it reads back the same."""


@dataclass(frozen=True)
class Options:
    format: "FileFormat"
    own: Any
    """What the format's `parse_options` gave."""
    reader: str
    """What the code called, in lower case: one of AUTO_LOADERS, or the format's name."""
    streaming: bool
    # Which files
    recursive: bool
    strict_globs: bool
    name_filter: str | None
    modified_after: int | None
    modified_before: int | None
    include_existing: bool
    allow_overwrites: bool
    ignore_corrupt: bool
    ignore_missing: bool
    # Which columns
    schema: StructType | None
    hints: Mapping[ColumnPath, DataType]
    infer_types: bool
    evolution: str
    partition_columns: tuple[str, ...] | None
    base_path: str | None
    case_sensitive: bool
    rescue_column: str | None
    corrupt_column: str
    wants_corrupt_column: bool
    # How to read
    mode: str | None
    encoding: str | None
    line_sep: str | None
    values: ValueOptions

    @property
    def auto_loader(self) -> bool:
        return self.reader in AUTO_LOADERS

    @property
    def evolves(self) -> bool:
        return self.evolution.startswith("addNewColumns")

    @property
    def widens(self) -> bool:
        return self.evolution == "addNewColumnsWithTypeWidening"

    @property
    def exact_values(self) -> ValueOptions:
        return replace(self.values, exact=True)

    def values_at(self, path: ColumnPath) -> ValueOptions:
        """A declared type says how to parse text. An inferred one must give the value back."""
        return self.values if self.declares(path) else self.exact_values

    def declares(self, path: ColumnPath) -> bool:
        """Whether the user gave this column's type, so that it is not inferred."""
        if self.schema is not None:  # any other column stems from a folder
            return path[0] in self.schema.names
        key = self.format.name_key
        steps = tuple(map(key, path))
        return any(steps[: len(hint)] == tuple(map(key, hint)) for hint in self.hints)
