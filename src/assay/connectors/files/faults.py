"""What can stop a read of files, or of one file."""

from collections.abc import Sequence

from assay.connectors.contract import Held
from assay.errors import UsageError


class NoInputError(UsageError):
    """There is no schema, and no file to infer one from yet."""

    def __init__(self, message: str, *, hint: str = "", held: Sequence[Held] = ()) -> None:
        super().__init__(message, hint=hint)
        self.held = held
        """The files that are there, but cannot be read."""


class HoldError(Exception):
    """One file cannot be read without a guess. The message gives the cause and the remedy."""


class CorruptFileError(HoldError):
    """The file is not in its format at all, or is damaged as a whole."""


class MissingFileError(HoldError):
    """The file went away after it was listed."""


def shown(value: object) -> str:
    """A value from a file, short and with no control characters, for a message."""
    text = str(value)
    return repr(text if len(text) <= 60 else text[:57] + "...")
