"""Lists what is set aside."""

from typing import Any

from assay.lake.lake import Lake
from assay.project.project import Project


def set_aside_rows(project: Project) -> list[dict[str, Any]]:
    return [
        {
            "id": entry.id,
            "table": project.namespace.shorten(table.name),
            "file": entry.file,
            "where": entry.where,
            "reason": entry.reason,
        }
        for table in Lake(project.storage).snapshot.tables.values()
        for entry in table.set_aside
    ]
