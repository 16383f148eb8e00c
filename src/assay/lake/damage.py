"""The errors for a lake that cannot be read or written as it should."""

from assay.errors import UpdateError, UsageError

_REBUILD = "Restore it from a backup, or rebuild its table with `assay run --full-refresh TABLE`."
_ONLY_BACKUP = "Restore it from a backup, as it cannot be computed again."


class DamagedFileError(UpdateError):
    """A Parquet file of the lake cannot be decoded."""

    def __init__(self, place: str, cause: object) -> None:
        reason = str(cause).strip().partition("\n")[0]
        super().__init__(f"A file of the lake is damaged: {place} ({reason})", hint=remedy(place))
        self.file = place


class DamagedCommitError(UpdateError):
    def __init__(self, place: str) -> None:
        super().__init__(
            f"A commit of a Delta log is damaged: {place}",
            hint="`assay maintain --repair-journal` rewrites it, if Assay made that commit.",
        )


def remedy(place: str) -> str:
    """A full refresh needs the lists of what has landed and of what was erased."""
    folder = place.rpartition("/")[0]
    return _ONLY_BACKUP if folder.endswith(("/inputs", "_assay/erased")) else _REBUILD


def read_only(place: object, error: OSError) -> UsageError:
    return UsageError(
        f"The lake is read-only: {place} cannot be written ({error.strerror}).",
        hint="Get write permission there, or name a lake of your own with --storage. "
        "Commands that only read, such as `assay sql`, work as it is.",
    )
