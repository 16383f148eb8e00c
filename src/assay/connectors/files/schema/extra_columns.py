"""The columns of a read that are in no file: partition columns, and rescued or corrupt data."""

from collections.abc import Sequence

import pyarrow as pa
from pyspark.sql import types as T

from assay.connectors.contract import Split
from assay.connectors.files.read.reader import Reader
from assay.connectors.files.schema import value_types
from assay.connectors.files.schema.columns import Columns


def with_extras(reader: Reader, splits: Sequence[Split], known: Columns, data: Columns) -> Columns:
    options = reader.options
    given = options.schema is not None
    if given:
        columns = data if options.auto_loader else _with_folders(reader, splits, known, data)
    elif known:
        columns = {**known, **data}
    else:
        hinted = {path[0].lower(): kind for path, kind in options.hints.items()}
        folders = _folder_columns(reader, [split.name for split in splits])
        in_path = {name.lower() for name in folders}
        columns = {name: kind for name, kind in data.items() if name.lower() not in in_path}
        columns |= {name: hinted.get(name.lower(), kind) for name, kind in folders.items()}
    extras = []
    if not options.format.fixed_columns and options.rescue_column:
        extras.append(options.rescue_column)
    if options.format.has_corrupt_column and options.wants_corrupt_column and not given:
        extras.append(options.corrupt_column)
    return {**columns, **{name: T.StringType() for name in extras if name not in columns}}


def _with_folders(
    reader: Reader, splits: Sequence[Split], known: Columns, given: Columns
) -> Columns:
    """Spark's own readers add the folders' columns to a given schema."""
    listed = {name.lower() for name in (*given, reader.options.rescue_column or "")}
    carried = {name: kind for name, kind in known.items() if name.lower() not in listed}
    if not known:
        folders = _folder_columns(reader, [split.name for split in splits])
    elif carried:  # they came from folders, or have been taken out of the schema since
        still = _folder_columns(reader, [name for name, _ in reader.listing.files()])
        folders = {name: kind for name, kind in carried.items() if name in still}
    else:
        folders = {}
    return given | {name: kind for name, kind in folders.items() if name.lower() not in listed}


def _folder_columns(reader: Reader, names: Sequence[str]) -> Columns:
    options = reader.options
    values: dict[str, set[str | None]] = {name: set() for name in options.partition_columns or ()}
    for name in {name.rpartition("/")[0]: name for name in names}.values():
        for key, value in reader.listing.folder_values(name).items():
            same = next((each for each in values if each.lower() == key.lower()), key)
            values.setdefault(same, set()).add(value)
    columns: Columns = dict.fromkeys(values, T.StringType())
    if options.infer_types or not options.auto_loader:
        for key, texts in values.items():
            columns[key] = value_types.of_folders(pa.array(list(texts), pa.string()), options)
    return columns
