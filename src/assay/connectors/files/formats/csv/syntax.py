"""Where CSV records and fields end, including in records that break the rules."""

import re
from dataclasses import dataclass
from functools import cached_property, lru_cache


@dataclass(frozen=True)
class Dialect:
    sep: bytes
    quote: bytes
    """Empty if nothing is quoted."""
    escape: bytes = b""
    """What else makes a quote part of a quoted field; doubling it always does."""
    multi_line: bool = True
    """Whether a quoted field may hold line breaks."""

    def records(self, data: bytes) -> list[bytes]:
        """Without their line ends; blank ones too.

        A quote that is closed in the wrong place spoils only the line that opened it.
        One that is never closed takes the rest of the data as the last record.
        """
        if not (self.multi_line and self.quote) or self.quote not in data:
            return data.splitlines()
        return self._record.findall(data)

    def is_open(self, record: bytes) -> bool:
        """Whether the record ends inside a quoted field."""
        if not (self.multi_line and self.quote) or self.quote not in record:
            return False
        return len(self._record.findall(record + b"\n")[0]) > len(record)

    def fields(self, record: bytes) -> list[bytes] | None:
        """None if a quote is opened and not closed."""
        if not self.quote or self.quote not in record:
            return record.split(self.sep)
        fields = []
        for opening, inside, bare in self._field.findall(self.sep + record):
            if opening:
                fields.append(self._escaped.sub(rb"\1", inside))
            elif bare.startswith(self.quote) and bare.count(self.quote) % 2:
                return None
            else:
                fields.append(bare)
        return fields

    def quoted_empty(self, record: bytes) -> set[int]:
        """The positions of the fields that are just two quotes."""
        if not self.quote or self.quote * 2 not in record:
            return set()
        found = enumerate(self._field.findall(self.sep + record))
        return {position for position, (opening, inside, _) in found if opening and not inside}

    def stray_quotes(self, record: bytes) -> bool:
        """Whether it has a quote outside its quoted fields."""
        if self.quote not in record:
            return False
        return any(self.quote in bare for _, _, bare in self._field.findall(self.sep + record))

    @cached_property
    def _inside(self) -> bytes:
        quote, escape = re.escape(self.quote), re.escape(self.escape)
        plain = b"[^%s%s]*" % (quote, escape)
        pair = b"%s%s|%s(?s:.)" % (quote, quote, escape) if escape else quote * 2
        return b"%s(?:(?:%s)%s)*" % (plain, pair, plain)

    @cached_property
    def _bare(self) -> bytes:
        sep = re.escape(self.sep)
        return rb"[^%s\r\n]*" % sep if len(self.sep) == 1 else rb"(?:(?!%s)[^\r\n])*" % sep

    @cached_property
    def _padding(self) -> bytes:
        return b"" if b" " in self.sep else b" *"

    @cached_property
    def _record(self) -> re.Pattern[bytes]:
        sep, quote, pad = re.escape(self.sep), re.escape(self.quote), self._padding
        closed = rb"%s%s(?=%s|[\r\n]|\xff?\Z)\xff?" % (quote, pad, sep)  # or half a character
        quoted = rb"%s%s%s(?:%s|\Z)" % (pad, quote, self._inside, closed)
        field = b"(?:%s|%s)" % (quoted, self._bare)
        return re.compile(rb"(?!\Z)(%s(?:%s%s)*)(?:\r\n?|\n|\Z)" % (field, sep, field))

    @cached_property
    def _field(self) -> re.Pattern[bytes]:
        sep, quote, pad = re.escape(self.sep), re.escape(self.quote), self._padding
        quoted = rb"%s(%s)(%s)%s%s(?=%s|\Z)" % (pad, quote, self._inside, quote, pad, sep)
        return re.compile(b"%s(?:%s|(%s))" % (sep, quoted, self._bare))

    @cached_property
    def _escaped(self) -> re.Pattern[bytes]:
        special = b"[%s]" % re.escape(self.quote + self.escape)
        return re.compile(b"%s(%s)" % (special, special))

    def regular(self, width: int) -> str:
        """An RE2 pattern for the records of this width that any CSV parser reads alike."""
        sep, quote, escape = map(for_re2, (self.sep, self.quote, self.escape))
        field = f"[^{sep}{quote}\\x00]*"
        if quote:
            field = f"(?:{quote}(?:[^{quote}{escape}\\x00]|{quote}{quote})*{quote}|{field})"
        return f"^{field}{(sep + field) * (width - 1)}$"


@lru_cache(maxsize=64)
def dialect(sep: bytes, quote: bytes, escape: bytes, multi_line: bool) -> Dialect:
    """A shared instance, which keeps its compiled patterns."""
    return Dialect(sep, quote, b"" if escape == quote else escape, multi_line)


def for_re2(literal: bytes) -> str:
    return "".join(f"\\x{byte:02x}" for byte in literal)
