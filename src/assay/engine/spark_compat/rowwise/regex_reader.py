"""Reads the characters and character classes of a Java regular expression."""

import re
import unicodedata

from assay.engine.spark_compat.rowwise import character_sets as sets
from assay.engine.spark_compat.rowwise.character_sets import Spans
from assay.errors import CodeError, UnsupportedError

_CONTROLS = {"t": 9, "n": 10, "f": 12, "r": 13, "a": 7, "e": 27}
_QUOTED = re.compile(r"\\Q(.*?)(?:\\E|\Z)|\\.", re.S)
_HEX = "[0-9a-fA-F]"


class Reader:
    def __init__(self, pattern: str) -> None:
        self.pattern = pattern
        self.flags = ""
        self._text = _QUOTED.sub(_unquoted, pattern)
        self._at = 0

    def refusal(self, what: str) -> UnsupportedError:
        return UnsupportedError(
            f"The regular expression `{self.pattern}` is not supported: {what}."
        )

    def fault(self, what: str) -> CodeError:
        return CodeError(f"`{self.pattern}` is not a valid regular expression: {what}.")

    def take(self, wanted: str) -> re.Match[str] | None:
        """Reads on if this pattern comes next."""
        if "x" in self.flags:
            self._take(r"(?:[ \t-\r]|#[^\n\r\x85\u2028\u2029]*)*")
        return self._take(wanted)

    def members(self) -> Spans:
        """The characters that the next class, escape or plain character stands for."""
        if found := self.take(r"\[(\^?)"):
            members = self._inside_class()
            self.take(r"\]")
            return sets.complement(members) if found[1] else members
        if (named := self._named_class()) is not None:
            return named
        point = self._character()
        return self._cased(point, point)

    def _take(self, wanted: str) -> re.Match[str] | None:
        if found := re.compile(wanted, re.S).match(self._text, self._at):
            self._at = found.end()
        return found

    def _inside_class(self) -> Spans:
        """A `]` that comes first is a member."""
        sides: list[list[Spans]] = [[]]
        while sides == [[]] or not self.take(r"(?=\])"):
            if self.take("&&"):
                sides.append([])
            else:
                sides[-1].append(self._item())
        members = sets.complement(())
        for side in filter(None, sides):
            members = sets.intersection(members, sets.union(span for it in side for span in it))
        return members

    def _item(self) -> Spans:
        if self.take(r"(?=\[|\\[pPdDwWsSvVhH])"):
            return self.members()
        first = self._character()
        last = self._character() if self.take(r"-(?![\[\]])") else first
        if last < first:
            raise self.fault("a range runs backwards")
        return self._cased(first, last)

    def _cased(self, first: int, last: int) -> Spans:
        if "i" not in self.flags:
            return ((first, last),)
        return sets.in_any_case(((first, last),), unicode="u" in self.flags)

    def _named_class(self) -> Spans | None:
        if not (found := self.take(r"\\(?:([pP])(?:\{([^}]*)\}|(.))|([dDwWsSvVhH]))")):
            return None
        name = found[2] or found[3] or (found[4] or "").lower()
        members = sets.named(name, unicode="U" in self.flags, any_case="i" in self.flags)
        if members is None:
            raise self.refusal(f"it uses {found[0]}")
        return sets.complement(members) if (found[1] or found[4]).isupper() else members

    def _character(self) -> int:
        if found := self.take(r"[^\\]|\\[^a-zA-Z0-9]"):
            return ord(found[0][-1])
        if found := self.take(rf"\\u([dD][89abAB]{_HEX}{{2}})\\u([dD][c-fC-F]{_HEX}{{2}})"):
            return ord(bytes.fromhex(found[1] + found[2]).decode("utf-16-be"))
        if found := self.take(rf"\\(?:x({_HEX}{{2}})|x\{{({_HEX}{{1,6}})\}}|u({_HEX}{{4}}))"):
            return int(found[1] or found[2] or found[3], 16)
        if found := self.take(r"\\0([0-3]?[0-7]{1,2})"):
            return int(found[1], 8)
        if found := self.take(r"\\c(.)|\\([tnfrae])"):
            return ord(found[1]) ^ 64 if found[1] else _CONTROLS[found[2]]
        if found := self.take(r"\\N\{([^}]*)\}"):
            try:
                return ord(unicodedata.lookup(found[1]))
            except KeyError:
                raise self.fault(f"no character is named {found[1]}") from None
        found = self.take(r"\\.")
        raise self.fault(f"{found[0]} has no meaning there" if found else "it ends too soon")


def _unquoted(found: re.Match[str]) -> str:
    return found[0] if found[1] is None else "".join(f"\\x{{{ord(it):x}}}" for it in found[1])
