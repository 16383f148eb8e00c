"""The bounds that keep memory capped. A file that passes one is held."""

from assay.connectors.files.faults import HoldError

RECORD_BYTES = 64 << 20
RECORD_VALUES = 2_000_000
DEPTH = 100
COLUMNS = 10_000

CHUNK_BYTES = 2 << 20
"""How much input is parsed at a time."""
HEAD_BYTES = 1 << 15
"""How much of a file's start shows its layout."""
BLOCK_CELLS = 2_000_000
"""Rows times columns of a batch, which bounds it when short rows meet a wide schema."""


def record_too_big() -> HoldError:
    return HoldError(
        f"A record is over the limit of {RECORD_BYTES >> 20} MiB or {RECORD_VALUES:,} values. "
        "Look for a missing line end or closing quote, or deliver it as several records."
    )


def too_deep() -> HoldError:
    return HoldError(f"A record is nested deeper than the limit of {DEPTH} levels.")


def too_wide() -> HoldError:
    return HoldError(f"It has more columns than the limit of {COLUMNS:,}.")
