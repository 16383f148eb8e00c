"""Writes a table's files again when a column's type has become a wider one.

Delta readers expect each file to have the table's types. The rows keep their hidden columns, so to
the tables that follow, nothing was added or removed.
"""

from pyspark.sql.types import ArrayType, DataType, MapType, StructType

from assay.errors import UpdateError
from assay.execution.context import ExecutionContext
from assay.lake.change_feed import read_files
from assay.lake.state import TableState, rows_in
from assay.logical import build, columns
from assay.logical.conversion import converted


def widen(context: ExecutionContext, before: TableState, *parts: str) -> None:
    """`before` is the table with the types that these parts' files have."""
    for part in parts:
        old, new = before.stored_schema(part), context.table.stored_schema(part)
        changed = {
            field.name: converted(
                build.column(field.name), field.dataType, new[field.name].dataType
            )
            for field in old
            if field.name in new.names and _differs(field.dataType, new[field.name].dataType)
        }
        files = context.table.files_of(part)
        if not changed or not files:
            continue
        stamped = columns.with_hidden(old, (columns.REMOVED_BY,))
        padding = {f.name: build.null(f.dataType) for f in new if f.name not in old.names}
        rows = build.with_columns(read_files(context.store, files, stamped), {**changed, **padding})
        written, _ = context.write(rows, part=part)
        if rows_in(written) != rows_in(files):
            raise UpdateError("Rows went missing while files were written again. Nothing is lost.")
        context.transaction.remove(context.table.name, files)
        context.add(part, written)


def _differs(old: DataType, new: DataType) -> bool:
    """A field that a struct has gained makes no difference."""
    if isinstance(old, StructType) and isinstance(new, StructType):
        return any(f.name in new.names and _differs(f.dataType, new[f.name].dataType) for f in old)
    if isinstance(old, ArrayType) and isinstance(new, ArrayType):
        return _differs(old.elementType, new.elementType)
    if isinstance(old, MapType) and isinstance(new, MapType):
        return _differs(old.keyType, new.keyType) or _differs(old.valueType, new.valueType)
    return old != new
