"""`assay erase`."""

import sys
from typing import TYPE_CHECKING, Annotated

import typer

from assay.cli.options import Conf, Format, Now, Paths, Storage, invocation, parse_time
from assay.cli.output.phrases import counted, some
from assay.cli.output.rows import print_rows
from assay.cli.output.terminal import say
from assay.errors import UsageError

if TYPE_CHECKING:
    import pyarrow as pa

    from assay.operations.erase.preview import Preview
    from assay.project.project import Project


def erase(
    context: typer.Context,
    table: Annotated[str, typer.Argument(help="The table that the condition is about.")],
    where: Annotated[str, typer.Option(metavar="SQL", help="Which rows.")],
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask.")] = False,
    whole_records: Annotated[
        bool, typer.Option("--whole-records", help="Also take the other rows of their records.")
    ] = False,
    allow_loss: Annotated[
        bool, typer.Option("--allow-loss", help="Rebuild a stream even if its other rows change.")
    ] = False,
    now: Now = None,
    conf: Conf = None,
    path: Paths = None,
    storage: Storage = None,
) -> None:
    """Remove landed rows for good, with all that they fed, from old versions too."""
    from assay.operations.erase.erase import erase_rows

    def confirm(preview: "Preview") -> bool:
        _show(preview)
        if preview.bystanders.num_rows and not whole_records:
            raise UsageError(
                "A record is erased whole, and these records gave other rows too.",
                hint="--whole-records takes those as well. To keep them, first land them in a "
                "file of their own.",
            )
        if preview.restarted and not allow_loss:
            _refuse_changes(project, preview.restarted)
        asks = not yes and sys.stdin is not None and sys.stdin.isatty()
        return yes or (asks and typer.confirm("This cannot be undone. Erase?", err=True))

    project = invocation(context).project(conf, path, storage)
    done = erase_rows(project, table, where, parse_time(now), confirm)
    if done.update:
        say(f"Erased. Update {done.update} published.", "bold")
    elif done.preview:
        say("Nothing was erased. --yes confirms it.", "bold")
    else:
        say("No row matches, in the table, its quarantine or its old versions.", "bold")


def _refuse_changes(project: "Project", tables: list[str]) -> None:
    from assay.operations.verify.rebuild_effects import side_effects

    if found := side_effects(project, tables):
        raise UsageError(
            "\n".join(["The erasure must rebuild streams, whose other rows would change.", *found]),
            hint="`assay verify TABLE` shows such rows. --allow-loss accepts the change, and sinks "
            "are then sent the changed rows.",
        )


def _show(preview: "Preview") -> None:
    if preview.sample.num_rows:
        _print(preview.sample)
    if preview.bystanders.num_rows:
        say("Rows such as these do not match, but stem from the same records:", "yellow")
        _print(preview.bystanders)
    for name, rows in preview.rows.items():
        say(f"{name}: {counted(rows, 'row')} to erase")
    if not preview.rows:
        say("The rows are left only in old versions and in the tables' other parts.")
    if preview.rebuilt:
        say(f"Computed again without them: {', '.join(preview.rebuilt)}.")
    if preview.unrestorable:
        say(f"Old versions that they may have fed are given up: {', '.join(preview.unrestorable)}.")
    for name, records in preview.files.items():
        noun = "record" if len(records) == 1 else "records"
        say(f"Assay cannot clean the source {name}: {noun} {some(records)}.", "yellow")
    for warning in preview.warnings:
        say(warning, "yellow")


def _print(rows: "pa.Table") -> None:
    from assay.engine.python_values import values_of

    print_rows(rows.column_names, zip(*map(values_of, rows.columns), strict=True), Format.TABLE)
