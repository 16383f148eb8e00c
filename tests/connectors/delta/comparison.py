"""Compares what Assay reads of a recorded history with what Spark has read."""

import json
from collections import Counter

import pyarrow as pa

from assay.errors import UsageError
from connectors.delta.reader import Reader
from connectors.delta.spark_histories import FEED, as_of

# Spark stops at these. Assay reads on where the physical names and the types prove the values.
_SCHEMA_CHANGED = ("INCOMPATIBLE_SCHEMA_CHANGE", "INCOMPATIBLE_DATA_SCHEMA", "SCHEMA_CHANGED")


def differences(folder, scratch):
    reads = json.loads((folder / "reads.json").read_text())
    for read in reads:
        table = _copy(folder, scratch, read)
        ours = _landed(Reader(table, read["streaming"], **read["options"]))
        if "error" in read:
            if ours is not None and not any(code in read["error"] for code in _SCHEMA_CHANGED):
                yield read, "Spark refuses it"
        elif ours != (theirs := _theirs(folder, read)):
            yield read, "refused" if ours is None else (ours - theirs, theirs - ours)
    yield from _of_streams(folder, scratch, [read for read in reads if read["after"]])


def _of_streams(folder, scratch, reads):
    """Two streams that run after each statement, one split at a time."""
    mirror, feed = Reader(scratch), Reader(scratch, **FEED)
    for read in reads:
        _copy(folder, scratch, read)
        stream = feed if read["options"] else mirror
        before = _counted(stream.landed()) if stream.offsets else None
        _landed(stream, most=1)
        ours = _landed(stream)
        if "error" in read or (ours is None and _is_reshaped(read["after"])):
            stream.offsets, stream.rows = {}, {}  # a full refresh
            _landed(stream)
        elif ours is None or (stream is mirror and _filled(ours) != _filled(_theirs(folder, read))):
            yield read, "a stream differs"
        elif stream is feed and before is not None and ours - before != _theirs(folder, read):
            yield read, "a stream of changes differs"


def _is_reshaped(statement):
    return any(words in statement for words in ("RENAME", "DROP", "RESTORE"))


def _copy(folder, scratch, read):
    as_of(folder / read["table"], scratch, read["version"])
    return scratch


def _landed(reader, most=None):
    """None if it is refused or held."""
    try:
        rows = reader.land(most)
    except UsageError:
        return None
    return None if reader.held and most is None else _counted(rows)


def _theirs(folder, read):
    return _counted(pa.ipc.open_file(folder / read["rows"]).read_all().to_pylist())


def _counted(rows):
    return Counter(tuple((name, str(value)) for name, value in row.items()) for row in rows)


def _filled(rows):
    """Rows that landed earlier lack the columns added since, and have the narrower types."""
    return Counter(
        tuple(
            (name, text.removesuffix(".0")) for name, text in row if name != "s" and text != "None"
        )
        for row in rows.elements()
    )
