"""The commands that restore and drop."""

from datetime import datetime, timezone

from assay.errors import UsageError
from assay.lake import time_travel
from assay.lake.reconcile import Rulings
from assay.operations.restore import drop as dropping
from assay.operations.restore import tables
from assay.operations.restore.tables import Restored
from assay.planner.compiler import Compiler
from assay.planner.provenance import stamp_for
from assay.planner.table_lookup import existing_lake, stored_name
from assay.planner.workspace import open_workspace
from assay.project.project import Project


def update_of_version(project: Project, written: str, version: int) -> int:
    """The update that made a version of a derived table."""
    lake = existing_lake(project)
    name = stored_name(project, lake, written)
    if lake.snapshot.tables[name].landing:
        raise UsageError(
            f"`{written}` is a landing table, and a restore leaves those alone.",
            hint="`assay set-aside` takes rows out of it, and `assay reload` replaces a file.",
        )
    entry = lake.journal.entry(time_travel.entry_of_version(lake, name, version))
    assert entry
    return entry.stamp.update


def restore(project: Project, update: int, now: datetime | None) -> Restored:
    """It needs no code, as that may be what is broken."""
    lake = existing_lake(project)
    with lake.writing():
        clock = now or datetime.now(timezone.utc)
        stamp = stamp_for(project, lake, f"restore --update {update}", now, clock, None)
        return tables.restore(lake, stamp, update)


def drop(project: Project, written: str, now: datetime | None) -> int:
    """Gives the update's number."""
    lake = existing_lake(project)
    name = stored_name(project, lake, written)
    with open_workspace(project, lake, now) as workspace:
        compiler, clock = workspace.compiler, workspace.around.now
        _refuse_if_used(project, compiler, name)
        command = f"drop {project.namespace.shorten(name)}"
        stamp = stamp_for(project, lake, command, now, clock, compiler.pipeline)
    with lake.writing(Rulings({name: "drop"}, stamp)):
        stamp = stamp.but(update=lake.snapshot.update + 1)
        dropping.drop(lake, stamp, stored_name(project, lake, written))
    return stamp.update


def _refuse_if_used(project: Project, compiler: Compiler, name: str) -> None:
    shorten, datasets = project.namespace.shorten, compiler.pipeline.datasets
    if name in datasets and datasets[name].stored:
        raise UsageError(
            f"The code still declares `{shorten(name)}`.",
            hint="Take it out of the code first.",
            place=datasets[name].place,
        )
    for other, dataset in datasets.items():
        flows = compiler.compile(other).flows if dataset.stored else ()
        if any(leaf.name.partition("@")[0] == name for flow in flows for leaf in flow.inputs):
            raise UsageError(
                f"`{shorten(other)}` still reads `{shorten(name)}`.",
                hint="Change its query first.",
                place=dataset.place,
            )
