"""How far a file has landed, as the text that is stored with an update."""

from dataclasses import dataclass

from assay.storage.path import Stat

SKIPPED = "skipped"
"""The offset of a file that was there before a read with `includeExistingFiles` off began."""


def stamp(stat: Stat) -> str:
    """How the offset of a file begins while the file is unchanged, and has nothing waiting."""
    return f"{stat[0]} {stat[1]} {stat[2]} "


@dataclass(frozen=True)
class FileOffset:
    stat: Stat
    digest: str
    """Empty if the file was passed over as corrupt or missing."""
    encoding: str
    """Empty while all the text was ASCII."""
    end: int
    """Where the text ended, counted after decompression and in UTF-8."""
    records: int
    """The number of the last record that landed."""
    tail: int
    """Where the text begins that more bytes could still change; else `end`."""
    records_before_tail: int
    tail_parsed: bool
    waiting: bool
    """The tail did not parse, and is neither landed nor quarantined yet."""

    def __str__(self) -> str:
        return (
            f"{'waiting ' if self.waiting else ''}{stamp(self.stat)}{self.digest or '-'} "
            f"{self.encoding or '-'} {self.end} {self.records} {self.tail} "
            f"{self.records_before_tail} {self.tail_parsed:d}"
        )

    @staticmethod
    def parse(text: str) -> "FileOffset":
        size, modified, changed, digest, encoding, *counts = text.removeprefix("waiting ").split()
        end, records, tail, before, parsed = map(int, counts)
        return FileOffset(
            stat=(int(size), int(modified), int(changed)),
            digest=digest.strip("-"),
            encoding=encoding.strip("-"),
            end=end,
            records=records,
            tail=tail,
            records_before_tail=before,
            tail_parsed=bool(parsed),
            waiting=text.startswith("waiting "),
        )


@dataclass(frozen=True)
class Resume:
    """A split's detail: where its reading starts."""

    stat: Stat
    fresh: bool
    """Whether a last line that does not parse may wait for its rest."""
    offset: int = 0
    encoding: str = ""
