"""The last check for secrets, before a table's state goes into the journal and the Delta log."""

from assay.errors import UpdateError
from assay.lake.journal.journal import Snapshot
from assay.lake.state import DataFile, TableState
from assay.logical.columns import LANDED
from assay.project.secrets import distinctive_in, redact_name, shows_secret, spellings


def without_secret_bounds(file: DataFile) -> DataFile:
    """A row may hold a secret. The statistics that would repeat it are left out."""
    bounds = [*file.low.items(), *file.high.items()]
    telling = {
        name
        for name, one in bounds
        if isinstance(one, str) and name != LANDED and shows_secret(one)
    }
    if not telling:
        return file
    return file.but(
        low={name: one for name, one in file.low.items() if name not in telling},
        high={name: one for name, one in file.high.items() if name not in telling},
    )


def refuse_secrets(table: TableState, base: Snapshot) -> None:
    """What is left by now cannot be blanked. A secret that the lake has already stops nothing."""
    if not spellings() or not (found := distinctive_in(_described(table))):
        return
    if not any(distinctive_in(_described(one)) & found for one in base.tables.values()):
        raise UpdateError(
            f"A secret would be stored with the table `{redact_name(table.name)}`: in a name, a "
            "constraint, a column's expression, a view's query or a condition.",
            hint="Remove the secret from it. A value that is no secret belongs in `configuration`.",
        )


def _described(table: TableState) -> str:
    return table.model_dump_json(exclude={"files", "location"})
