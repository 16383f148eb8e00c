"""One line of CSV, as Spark's parser splits it and as its writer joins it."""

from dataclasses import dataclass

from assay.engine.spark_compat.rowwise.numbers import BLANKS


@dataclass(frozen=True)
class Dialect:
    separator: str
    quote: str
    escape: str
    trims_start: bool
    trims_end: bool
    empty: str
    """What two quotes with nothing between them stand for, or what stands for empty text."""
    comment: str = ""
    quotes_all: bool = False
    escapes_quotes: bool = True

    def split(self, line: str) -> list[str | None]:
        """None for a field with nothing in it."""
        if not (self.quote in line or self.trims_start or self.trims_end):
            return [it or None for it in line.split(self.separator)]
        fields, at = list[str | None](), 0
        while at <= len(line):
            at = self._past_blanks(line, at) if self.trims_start else at
            if line.startswith(self.quote, at):
                field, at = self._quoted(line, at + 1)
                fields.append(field or self.empty)
            else:
                field, at = self._bare(line, at, "")
                fields.append(field or None)
            at += len(self.separator)
        return fields

    def _bare(self, line: str, at: int, start: str) -> tuple[str, int]:
        """The field, and where it ends."""
        end = found if (found := line.find(self.separator, at)) >= 0 else len(line)
        field = start + line[at:end]
        if found < 0 and len(self.separator) > 1 and line[at:].endswith(self.quote):
            field += self.quote  # as Spark's parser does, where it looks ahead for a separator
        return field.rstrip(BLANKS) if self.trims_end else field, end

    def _quoted(self, line: str, at: int) -> tuple[str, int]:
        """If text follows the closing quote, the quotes are kept and a separator ends it."""
        quote, escape = self.quote, self.escape
        if at == len(line):
            return quote, at
        field = pending = ""  # a quote or an escape means what the next letter makes of it
        while at < len(line):
            letter = line[at]
            if pending == escape and letter in (quote, escape):
                field, pending = field + letter, ""
            elif pending == letter == quote:
                field += quote
            elif pending == quote and letter == escape:
                field, at, pending = self._astray(line, at + 1, field + quote + escape)
            elif pending == quote:
                if self._ends_at(line, end := self._past_blanks(line, at)):
                    return field, end
                return self._bare(line, end + 1, quote + field + quote + line[at : end + 1])
            elif letter in (quote, escape):
                pending = letter
            else:
                field, pending = field + pending + letter, ""
            at += 1
        return field, len(line)

    def _astray(self, line: str, at: int, field: str) -> tuple[str, int, str]:
        """After a quote and an escape. It drops the next separator, and goes on as if quoted."""
        quote, escape, pending = self.quote, self.escape, ""
        while not self._ends_at(line, at):
            letter, at = line[at], at + 1
            if letter not in (quote, escape):
                field, pending = field + quote * (pending == quote) + letter, ""
            elif pending == escape:
                field, pending = field + letter, ""
            elif pending == quote:
                field, pending = (
                    (field + quote, quote) if letter == quote else (field + quote + escape, "")
                )
            else:
                pending = letter
        return field, at, ""

    def _ends_at(self, line: str, at: int) -> bool:
        return at == len(line) or line.startswith(self.separator, at)

    def _past_blanks(self, line: str, at: int) -> int:
        while not self._ends_at(line, at) and line[at] <= " ":
            at += 1
        return at

    def written(self, field: str, *, is_first: bool) -> str:
        field = field.lstrip(BLANKS) if self.trims_start else field
        quote, escape = self.quote, self.escape
        if not field:
            return self.empty
        is_quoted = (
            self.quotes_all
            or any(mark in field for mark in (self.separator, "\n", "\r"))
            or (quote in field if self.escapes_quotes else field[0] == quote)
            or (is_first and field[0] == (self.comment or "#"))
        )
        field = field.rstrip(BLANKS) if self.trims_end else field
        if not is_quoted:
            return field or self.empty
        field = field if escape == quote else field.replace(escape, escape * 2)
        return quote + field.replace(quote, escape + quote) + quote
