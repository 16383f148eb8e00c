"""Sets the files that are there against the marks of those that landed."""

from collections.abc import Mapping
from dataclasses import replace
from datetime import datetime, timedelta, timezone
from shlex import quote

from assay.connectors.contract import Discovery, Held, Piece
from assay.connectors.files.content import Content
from assay.connectors.files.faults import HoldError
from assay.connectors.files.listing import Listing, Root
from assay.connectors.files.offsets import SKIPPED, Mark, Resume, stamp
from assay.connectors.files.options import Options
from assay.connectors.files.store import Stat

FRESH = timedelta(minutes=5)
"""For this long after its last write, a file may still be being written."""

_STARTED = ""
"""The name of a mark that shows that a stream has started, even on an empty folder."""
_EPOCH = datetime(1970, 1, 1, tzinfo=timezone.utc)


def discover(
    listing: Listing, options: Options, landed: Mapping[str, str], now: datetime
) -> Discovery:
    unlisted: dict[str, str] = {}
    # A batch read would take a folder that it cannot list for one whose files have gone.
    files = listing.files(unlisted if options.streaming else None)
    held = [Held(name, cause) for name, cause in unlisted.items()]
    if options.streaming:
        held += map(_unfilled, listing.never_filled(landed or dict(files)))
    if not options.include_existing and not landed:
        existing = [name for name, stat in files if stat[0] and _is_text(name)]
        return Discovery(held=held, marks=[(name, SKIPPED) for name in (_STARTED, *existing)])
    pieces, marks = [], []
    for name, stat in files:
        mark = landed.get(name)
        if not stat[0] or (mark and (mark.startswith(stamp(stat)) or mark == SKIPPED)):
            continue
        piece = whole_piece(name, stat, now if options.streaming else None)
        if not _is_text(name):
            spelt = name.encode(errors="backslashreplace").decode()
            held.append(Held(spelt, "Its name is not valid UTF-8. Rename it."))
            continue
        try:
            change = _change(piece, Mark.parse(mark), listing, options) if mark else piece
        except HoldError as error:
            held.append(Held(name, str(error)))
            continue
        if isinstance(change, Piece):
            pieces.append(change)
        elif change:
            marks.append((name, str(change)))
    pieces.sort(key=lambda p: (p.modified, p.name) if options.streaming else p.name)
    return Discovery(pieces, sorted(held, key=lambda file: file.name), marks)


def _unfilled(root: Root) -> Held:
    """A bucket has no empty folders, so a mistyped prefix looks like one that waits for files."""
    return Held(
        root.spelt,
        f"Nothing lies under {root.local}, and nothing has landed from there. Check the path, or "
        "deliver a first file.",
    )


def is_as_landed(listing: Listing, piece: Piece, landed: str | None) -> bool:
    """Whether a file holds the bytes that landed. Only one that has been written to is read."""
    if landed is None:
        return False
    mark = Mark.parse(landed)
    if piece.detail.stat == mark.stat:
        return True
    try:
        return _added(listing.local_path(piece.name), piece.size, mark) == b""
    except HoldError:
        return False


def whole_piece(name: str, stat: Stat, now: datetime | None = None) -> Piece:
    modified = _EPOCH + timedelta(microseconds=stat[1] // 1000)
    fresh = now is not None and now - modified < FRESH
    return Piece(name, stat[0], modified, detail=Resume(stat, fresh))


def _is_text(name: str) -> bool:
    return name.isascii() or not any("\ud800" <= letter <= "\udfff" for letter in name)


def _change(piece: Piece, mark: Mark, listing: Listing, options: Options) -> Piece | Mark | None:
    """What to land of a file that is not as its mark left it, or else its new mark."""
    stat, fresh = piece.detail.stat, piece.detail.fresh
    added = b"" if stat == mark.stat else _added(listing.local_path(piece.name), piece.size, mark)
    whole_only = options.format in ("parquet", "binaryfile") or options.whole_text
    if added is None or (added and whole_only):
        if mark.records and not options.allow_overwrites:
            raise HoldError(
                f"It was rewritten after it landed. `assay reload {quote(piece.name)}` replaces "
                "its rows with what it holds now. With the option `cloudFiles.allowOverwrites`, "
                "each new version lands beside the old ones."
            )
        return replace(piece, first_record=mark.records + 1)
    if not added and (fresh or not mark.waiting):
        return None if stat == mark.stat else replace(mark, stat=stat)
    ends = tuple(end.encode(mark.encoding or "ascii") for end in "\r\n")
    was_whole = mark.tail_parsed and added.startswith(ends) and options.line_sep is None
    offset, done = (mark.end, mark.records) if was_whole else (mark.tail, mark.records_before_tail)
    resume = Resume(stat, fresh, offset, mark.encoding)
    return replace(piece, first_record=done + 1, detail=resume)


def _added(path: str, size: int, mark: Mark) -> bytes | None:
    """The first bytes after those that landed; None if those that landed have changed."""
    if size < mark.stat[0]:
        return None
    with Content(path, mark.stat[0]) as content:
        if content.digest() != mark.digest:
            return None
        return content.beyond(min(4, size - mark.stat[0]))
