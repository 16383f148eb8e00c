"""Refuses an erasure that would change rows which the user did not ask to erase."""

from assay.errors import UsageError
from assay.operations.erase.preview import Preview
from assay.operations.verify.rebuild_effects import side_effects
from assay.project.project import Project


def refuse_collateral(
    project: Project, preview: Preview, *, whole_records: bool, allow_loss: bool
) -> None:
    if preview.bystanders.num_rows and not whole_records:
        raise UsageError(
            "Assay erases whole source records, and these records also produced other rows.",
            hint="Pass --whole-records to erase those rows too. To keep them, first load them "
            "from a file of their own.",
        )
    if preview.restarted and not allow_loss and (found := side_effects(project, preview.restarted)):
        problem = "The erasure must rebuild streaming tables, and their other rows would change."
        raise UsageError(
            "\n".join([problem, *found]),
            hint="`assay verify TABLE` shows those rows. Pass --allow-loss to accept the change; "
            "sinks are then sent the changed rows.",
        )
