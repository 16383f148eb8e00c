"""`schemaHints`: DDL whose names may reach into structs, arrays and maps."""

import re
from collections.abc import Sequence

from pyspark.sql.types import ArrayType, DataType, NullType, StructType

from assay.connectors.files.options.read_options import Options
from assay.connectors.files.schema.columns import Columns, columns_of, struct_of
from assay.errors import CodeError
from assay.sql.types import parse_schema

_STEP = r"`(?:[^`]|``)+`|[^\s.:`]+"
_HINT = re.compile(rf"\s*((?:{_STEP})(?:\.(?:{_STEP}))*)\s*[\s:](.+)", re.DOTALL)
_TOKEN = re.compile(r"`[^`]*`|'[^']*'|[<(>),]")


def parse_hints(ddl: str) -> dict[tuple[str, ...], DataType]:
    """The type of each hinted path, such as `("user", "born")`."""
    hints = {}
    for entry in filter(str.strip, _entries(ddl)):
        match = _HINT.fullmatch(entry)
        if not match:
            raise CodeError(f"The schema hint `{entry.strip()}` needs a name and a type.")
        steps = re.findall(_STEP, match[1])
        path = tuple(step[1:-1].replace("``", "`") if step[0] == "`" else step for step in steps)
        hints[path] = parse_schema(f"hinted {match[2]}").fields[0].dataType
    return hints


def _entries(ddl: str) -> list[str]:
    entries, start, depth = [], 0, 0
    for token in _TOKEN.finditer(ddl):
        depth += (token[0] in "<(") - (token[0] in ">)")
        if token[0] == "," and depth == 0:
            entries.append(ddl[start : token.start()])
            start = token.end()
    return [*entries, ddl[start:]]


def spelt_as_hinted(seen: Columns, more: Columns, options: Options) -> Columns:
    """Where files spell a name in several cases, the hint's is chosen, as on Databricks.

    `seen` has absorbed `more`, and holds the spelling that came first.
    """
    for path in options.hints:
        seen = _respelt_fields(seen, more, path)
    return seen


def _respelt_fields(seen: Columns, more: Columns, path: Sequence[str]) -> Columns:
    fields = {}
    for name, kind in seen.items():
        if name.lower() == path[0].lower():
            chosen = path[0] if path[0] in more else name
            fields[chosen] = _respelt(kind, more.get(chosen, NullType()), path[1:])
        else:
            fields[name] = kind
    return fields


def _respelt(seen: DataType, more: DataType, path: Sequence[str]) -> DataType:
    if path and isinstance(seen, ArrayType) and isinstance(more, ArrayType):
        return ArrayType(_respelt(seen.elementType, more.elementType, path[1:]))
    if path and isinstance(seen, StructType):
        return struct_of(_respelt_fields(columns_of(seen), columns_of(more), path))
    return seen
