"""Writes to a Delta table outside the lake, which other tools may write to as well."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal
from urllib.parse import unquote

import pyarrow as pa
from deltalake import (
    ColumnProperties,
    CommitProperties,
    DeltaTable,
    Transaction,
    WriterProperties,
    write_deltalake,
)

from assay.errors import AssayError, UpdateError
from assay.lake.delta import log_writer
from assay.lake.delta.log_files import log_folder, log_path, of_kind, read_actions
from assay.lake.store import Store
from assay.storage import buckets
from assay.storage.file_system import storage_path

# Readers lose rows by delta-rs's bounds of wide decimals, and by bounds that leave NaN out.
_BOUNDED = (pa.types.is_integer, pa.types.is_temporal, pa.types.is_string)
_LOG = "_delta_log"


@dataclass(frozen=True)
class Delivery:
    mode: Literal["error", "ignore", "append", "overwrite"] = "append"
    columns: Literal["merge", "overwrite"] | None = None
    """What becomes of the table's columns where the rows have others."""
    partition_by: tuple[str, ...] = ()
    once: tuple[str, int] | None = None
    """A writer and its batch. The commit names them, so that the batch is not written again."""
    sender: tuple[str, int] | None = None
    """The sink and its journal entry, where the batch's number may have been used before."""


def deliver(folder: str, rows: pa.RecordBatchReader, how: Delivery) -> None:
    try:
        table = _opened(folder)
        if table is None:
            table = _create(folder, rows.schema, how)
        elif how.mode == "error":
            hint = "Choose the mode `append`, `overwrite` or `ignore`."
            raise UpdateError(f"The table at {folder} already exists.", hint=hint)
        elif how.mode == "ignore":
            return None
        if table is not None and _has(table, how.once):
            return _require_repeat(folder, table, how)
        if table is not None and how.columns != "overwrite":
            _require_fit(folder, rows.schema, pa.schema(table.schema().to_arrow()))
        _write(folder, table, rows, how)
        if not storage_path(folder).remote:
            _sync_last(folder)
    except AssayError:
        raise
    except Exception as error:  # delta-rs raises plain ones too
        cause = buckets.cause_of(error)
        hint = "To add columns, set its option mergeSchema." * ("schema" in cause.lower())
        raise UpdateError(f"{folder} cannot be written: {cause}", hint=hint) from error


def is_table(folder: str) -> bool:
    names = _names_in(log_folder(folder))
    return any(name.endswith((".json", ".parquet")) for name in names)


def _opened(folder: str) -> DeltaTable | None:
    return log_writer.opened(storage_path(folder)) if is_table(folder) else None


def _names_in(folder: str) -> list[str]:
    return [name for name, _ in storage_path(folder).entries()]


def _create(folder: str, schema: pa.Schema, how: Delivery) -> DeltaTable | None:
    """Start the log first, so that after a crash the folder is recognised as a table."""
    names = _names_in(folder)
    if _LOG not in names and any(not name.startswith(("_", ".")) for name in names):
        raise UpdateError(f"{folder} holds files, and is not a Delta table.")
    if not storage_path(folder).remote:
        Path(folder, _LOG).mkdir(parents=True, exist_ok=True)
    elif how.mode in ("append", "overwrite"):  # a bucket has no empty folders, and no lock
        nothing = pa.RecordBatchReader.from_batches(schema, [])
        _write(folder, None, nothing, Delivery("ignore", partition_by=how.partition_by))
        return _opened(folder)
    return None


def _has(table: DeltaTable, transaction: tuple[str, int] | None) -> bool:
    if transaction is None:
        return False
    last = table.transaction_version(transaction[0])
    return last is not None and last >= transaction[1]


def _require_repeat(folder: str, table: DeltaTable, how: Delivery) -> None:
    if how.once and how.sender and not _has(table, how.sender):
        raise UpdateError(
            f"{folder} has already had batch {how.once[1]} from `{how.once[0]}`, with other "
            "rows, and would drop this one as a duplicate. A full refresh numbers batches from 0.",
            hint="Give the write another `txnAppId`.",
        )


def _write(
    folder: str, table: DeltaTable | None, rows: pa.RecordBatchReader, how: Delivery
) -> None:
    """Against `table` as it was read, so that a concurrent commit of the batch is a conflict."""
    url = storage_path(folder).url()
    write_deltalake(
        url if table is None else table,
        rows,
        mode=how.mode,
        schema_mode=how.columns,
        partition_by=list(how.partition_by) or None,
        storage_options=buckets.delta_options(url),
        writer_properties=_properties(rows.schema),
        commit_properties=CommitProperties(
            app_transactions=[Transaction(*one) for one in (how.once, how.sender) if one] or None
        ),
    )


def _require_fit(folder: str, given: pa.Schema, stored: pa.Schema) -> None:
    """delta-rs casts to the table's types without a word, and so would store 1.5 as 1."""
    wanted = dict(_leaves("", pa.struct(list(stored))))
    for name, kind in _leaves("", pa.struct(list(given))):
        if name in wanted and not _fits(kind, wanted[name]):
            raise UpdateError(
                f"{folder} has `{name}` as {wanted[name]}, and the rows have it as {kind}.",
                hint="Cast the column, or write to a new table.",
            )


def _leaves(name: str, kind: pa.DataType) -> Iterator[tuple[str, pa.DataType]]:
    if pa.types.is_struct(kind):
        for field in kind:
            yield from _leaves(f"{name}.{field.name.lower()}".lstrip("."), field.type)
    elif pa.types.is_map(kind):
        yield from _leaves(f"{name}.key", kind.key_type)
        yield from _leaves(f"{name}.value", kind.item_type)
    elif pa.types.is_list(kind):
        yield from _leaves(f"{name}.element", kind.value_type)
    else:
        yield name, kind


def _fits(given: pa.DataType, stored: pa.DataType) -> bool:
    """A number that is too large is an error of its own."""
    if pa.types.is_integer(given):
        exact = pa.types.is_integer(stored) or pa.types.is_decimal(stored)
        return bool(exact or (stored == pa.float64() and given != pa.int64()))
    if pa.types.is_decimal(given) and pa.types.is_decimal(stored):
        return bool(given.scale <= stored.scale)
    return given in (stored, pa.null()) or (given, stored) == (pa.float32(), pa.float64())


def _properties(schema: pa.Schema) -> WriterProperties:
    bounded = [field.name for field in schema if any(test(field.type) for test in _BOUNDED)]
    return WriterProperties(
        compression="SNAPPY",
        default_column_properties=ColumnProperties(statistics_enabled="NONE"),
        column_properties={name: ColumnProperties(statistics_enabled="CHUNK") for name in bounded},
    )


def _sync_last(folder: str) -> None:
    """delta-rs syncs nothing, and the batch is about to be noted as sent."""
    store = Store(Path(folder))
    log = log_path(".", DeltaTable(folder).version())
    added = of_kind(read_actions(store, log) or (), "add")
    store.sync([log, *(unquote(add["path"]) for add in added)])
