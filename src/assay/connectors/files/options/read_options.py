"""A read's options, checked and with the defaults of the reader that the user called."""

from collections.abc import Mapping
from dataclasses import dataclass

from pyspark.sql.types import DataType, StructType

from assay.lake.parquet.rebase import Modes


@dataclass(frozen=True)
class CsvOptions:
    """None stands for an option that the user left to the file."""

    header: bool | None
    header_by_default: bool
    multi_line: bool | None
    sep: str | None
    quote: str | None
    escape: str | None
    comment: str | None
    skip_rows: int | None
    by_position: bool | None
    null_value: str | None
    empty_value: str | None
    trim_left: bool | None
    trim_right: bool


@dataclass(frozen=True)
class JsonOptions:
    multi_line: bool | None
    single_quotes: bool
    comments: bool
    bare_names: bool
    control_characters: bool
    non_numbers: bool
    primitives_as_text: bool
    infer_timestamps: bool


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
    format: str | None
    """None until `read_files` has seen a file."""
    auto_loader: bool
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
    hints: Mapping[tuple[str, ...], DataType]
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
    whole_text: bool
    line_sep: str | None
    csv: CsvOptions
    json: JsonOptions
    rebase: Modes
    values: ValueOptions

    @property
    def evolves(self) -> bool:
        return self.evolution.startswith("addNewColumns")

    @property
    def widens(self) -> bool:
        return self.evolution == "addNewColumnsWithTypeWidening"
