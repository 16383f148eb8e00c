"""What can stop a read of files, or of one file."""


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
