"""The journal's files: their names, their copies and their checksums."""

import json
import re
from typing import TypeVar
from zlib import crc32

from assay.errors import AssayError, UsageError
from assay.lake.state import Record
from assay.lake.store import Store

FORMAT = 1

FOLDER = "_assay/journal"
COPIES = "_assay/journal-copy"
CHECKPOINT = f"{FOLDER}/checkpoint.json"
REPAIR = "`assay maintain --repair-journal`"

_ENTRY = re.compile(r"\d{20}\.json")
_CHECKSUM = b',"crc32":'

Stored = TypeVar("Stored", bound=Record)


class JournalError(AssayError):
    """A file of the journal is missing or damaged, so what the lake holds is not known."""


def entry_path(number: int, folder: str = FOLDER) -> str:
    return f"{folder}/{number:020d}.json"


def numbers(store: Store, folder: str, after: int = 0) -> set[int]:
    names = store.at(folder).names_after(entry_path(after).rpartition("/")[2])
    return {int(name.removesuffix(".json")) for name in names if _ENTRY.fullmatch(name)}


def encoded(record: Record) -> bytes:
    """JSON whose last field is the checksum of the text before it."""
    text = record.model_dump_json().encode().removesuffix(b"}")
    return text + _ending(text)


def decoded(data: bytes, kind: type[Stored]) -> Stored | None:
    """None if it is damaged. The files of the first release have no checksum."""
    try:
        stored = json.loads(data)
        if "crc32" in stored:
            text = data.rpartition(_CHECKSUM)[0]
            if data.rstrip() != text + _ending(text):
                return None
        if stored["format"] > FORMAT:
            raise UsageError(
                f"This lake has format {stored['format']}, and this Assay knows format {FORMAT}.",
                hint="Upgrade Assay. The lake was not touched.",
            )
        return kind.model_validate(stored)
    except (ValueError, LookupError, TypeError):
        return None


def lost(store: Store, number: int, *, use_copy: bool = True) -> JournalError:
    path = entry_path(number)
    how = "damaged" if store.exists(path) else "missing"
    if use_copy and store.exists(entry_path(number, COPIES)):
        hint = f"{REPAIR} restores it from the copy that the lake keeps."
    else:
        hint = (
            "The lake has no intact copy of it, so restore it from a backup. Without one, move "
            "the lake away, run the pipeline into a new one, and repeat any erasures there."
        )
    return JournalError(f"Entry {number} of the journal is {how}: {store.locate(path)}", hint=hint)


def _ending(text: bytes) -> bytes:
    return b"%s%d}" % (_CHECKSUM, crc32(text))
