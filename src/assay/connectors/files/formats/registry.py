"""The file formats. To add one, write a folder beside the others and list it here."""

from importlib import import_module
from typing import cast

from assay.connectors.files.formats.file_format import FileFormat

_FOLDERS = ("json", "csv", "parquet", "text", "binary_file")


def load(folder: str) -> FileFormat:
    """Each folder has a `format.py`, which defines FORMAT."""
    return cast(FileFormat, import_module(f"{__package__}.{folder}.format").FORMAT)


FORMATS = {each.name.lower(): each for each in map(load, _FOLDERS)}

UNDETECTED = FileFormat()
"""The format of a `read_files` until the names of its files have been seen."""
