"""Gives a CSV file's fields the names of the schema's columns."""

import re
from collections import Counter
from collections.abc import Sequence
from unicodedata import normalize

from pyspark.sql.types import StringType, StructField

from assay.connectors.files.faults import HoldError, shown
from assay.connectors.files.options.read_options import Options
from assay.connectors.files.schema.columns import match_names
from assay.connectors.files.values import dates, numbers

_SPACING = re.compile(r"[\s_\-\ufeff\u200b]+")


def loose(name: str) -> str:
    """A name without its case and spacing."""
    return _SPACING.sub("", normalize("NFC", name).casefold())


def is_value(cell: str) -> bool:
    """Whether it is a number or a date, which few columns are called."""
    cell = cell.strip()
    return any(map(str.isdigit, cell)) and bool(numbers.readings(cell) or dates.readings(cell))


def own_names(cells: Sequence[str]) -> list[str]:
    """As in Spark, a missing or repeated name gets the column's position."""
    names = [cell.strip().strip("\ufeff") for cell in cells]
    counts = Counter(name.lower() for name in names)
    taken, own = set(counts), []
    for position, name in enumerate(names):
        if not name or counts[name.lower()] > 1:
            name = f"{name or '_c'}{position}"
            while name.lower() in taken:
                name += "_"
            taken.add(name.lower())
        own.append(name)
    return own


def by_position(width: int, columns: Sequence[StructField]) -> list[str]:
    return [columns[i].name if i < len(columns) else f"_c{i}" for i in range(width)]


def name_fields(
    cells: Sequence[str], columns: Sequence[StructField], options: Options
) -> list[str]:
    """The column that each field of the header stands for; its own name if there is none."""
    own = own_names(cells)
    wanted = [column.name for column in columns]
    if options.own.by_position and options.schema is not None and not options.rescue_column:
        return by_position(len(cells), columns)
    matched = match_names(own, wanted, loose)
    names = [matched.get(position, name) for position, name in enumerate(own)]
    if not matched:
        _refuse_data(cells, columns, options)
    strangers = [own[i] for i, cell in enumerate(cells) if i not in matched and cell.strip()]
    found = set(names)
    absent = [name for name in wanted if name not in found]
    if not absent or options.own.by_position is False:
        return names
    if options.schema is None:
        if not matched:
            raise HoldError(
                f"Its header {shown(','.join(cells))} has none of the table's columns. Leave it "
                "out with the option `pathGlobFilter`, or set `enforceSchema` to false to take it."
            )
        return names
    if options.rescue_column and matched:
        return names
    # Spark reads by position, so many a schema renames the header's columns.
    named = max((i + 1 for i, cell in enumerate(cells) if cell.strip()), default=0)
    in_place = all(wanted[i : i + 1] == [name] for i, name in matched.items())
    if in_place and named <= len(wanted) <= len(cells):
        return by_position(len(cells), columns)
    if not strangers and matched:
        return names
    raise HoldError(
        f"Its header lacks the column {shown(absent[0])} and has {shown((strangers or own)[0])}, "
        "which the schema lacks. Set the option `enforceSchema` to true to take its columns by "
        "position, or to false to take them by name."
    )


def _refuse_data(cells: Sequence[str], columns: Sequence[StructField], options: Options) -> None:
    """Holds a file whose first record would be lost as a header."""
    values = [position for position, cell in enumerate(cells) if is_value(cell)]
    typed = any(i < len(columns) and columns[i].dataType != StringType() for i in values)
    years = all(re.fullmatch(r"(19|20)\d\d", cells[i].strip()) for i in values)
    if typed or not (years or (options.own.header and len(cells) != len(columns))):
        raise HoldError(
            f"Its first row, {shown(','.join(cells))}, looks like data and not like a header. "
            "Add the header, or say which it is with the option `header`."
        )
