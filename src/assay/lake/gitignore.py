"""Keeps a lake's rows out of a git repository that it lies in."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from assay.lake.state import TableState
from assay.lake.store import Store
from assay.storage.path import TEMPORARY

NAME = ".gitignore"
_TEXT = b"# Written by Assay, as this folder holds data.\n*\n"
_OWN = "_assay"


def keep_out_of_git(store: Store, tables: Iterable[TableState]) -> None:
    """In a folder that holds other files too, such as the project's, those stay in sight."""
    places = {_OWN, *(table.location for table in tables)}
    with suppress(OSError):  # the next writer tries again
        whole = not store.shared and _ignore_whole(store, places)
        for place in places:
            folder = store.at(place)
            covered = folder.remote or (whole and Path(folder.place).is_relative_to(store.root))
            if not covered and store.exists(place) and not store.exists(f"{place}/{NAME}"):
                store.put(f"{place}/{NAME}", _TEXT)


def _ignore_whole(store: Store, places: set[str]) -> bool:
    if (text := store.read(NAME)) is not None:
        return text == _TEXT
    ours = {place.partition("/")[0] for place in places}
    names = (path.name for path in Path(store.root).iterdir())
    if alone := all(name in ours or name.endswith(TEMPORARY) for name in names):
        store.put(NAME, _TEXT)
    return alone
