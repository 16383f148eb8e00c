"""How the tables of scripts are marked, and found by name or by path."""

import os
from collections.abc import Mapping

from assay.lake.state import TableState
from assay.project.names import Namespace
from assay.project.paths import UnmappedPathError, lakehouse_table
from assay.project.project import Project

WRITER = "assay.writer"
"""The property that is `script` in a script's table."""
LOCATED = "assay.located"
"""The property of a table that the script gave a path."""
STANDS_FOR = "assay.stands_for"
"""In an alias of a table, the name that the table is stored under."""
QUERY = "assay.query"
"""In a view, its SQL."""
USED = "assay.used"
"""In a view, the `catalog.schema` that completes the names in its SQL."""

Tables = Mapping[str, TableState]
PRIVATE_FOLDER = "_assay/scripts"
"""The folder of the private tables that scripts need, such as their streams' state."""


def is_script_table(table: TableState) -> bool:
    return table.definition.properties.get(WRITER) == "script"


def is_alias_or_view(table: TableState) -> bool:
    return is_script_table(table) and bool(table.definition.properties.keys() & {STANDS_FOR, QUERY})


def is_nameless(table: TableState) -> bool:
    """DROP TABLE removes only the name of a table that has a location. Its files stay."""
    return is_script_table(table) and table.private and not is_alias_or_view(table)


def stored_name(tables: Tables, name: str) -> str:
    table = tables.get(name)
    return table.definition.properties.get(STANDS_FOR, name) if table else name


def view_in(table: TableState | None) -> tuple[str, Namespace] | None:
    properties = table.definition.properties if table and is_script_table(table) else {}
    if QUERY not in properties:
        return None
    return properties[QUERY], Namespace(*properties[USED].split("."))


def at_path(tables: Tables, project: Project, spelt: str) -> TableState | None:
    """The table of the lake that is stored at this path, as the code spells it."""
    if (parts := lakehouse_table(spelt)) and not project.path_map.mapped(spelt):
        return tables.get(stored_name(tables, project.namespace.complete(parts)))
    try:
        here = normalized(project.path_map.locate(spelt))
    except UnmappedPathError:
        return None
    return next((table for table in tables.values() if folder_of(table, project) == here), None)


def folder_of(table: TableState, project: Project) -> str:
    external = table.location.startswith("/") or "://" in table.location
    return normalized(table.location if external else f"{project.storage}/{table.location}")


def normalized(location: str) -> str:
    return location.rstrip("/") if "://" in location else os.path.realpath(location)
