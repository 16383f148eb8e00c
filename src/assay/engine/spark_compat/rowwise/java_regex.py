"""Translates a Java regular expression for Python's `re`, and for Sail where that is possible.

Flags and classes are spelt out, so that neither dialect's own meaning of them matters.
"""

import re
from dataclasses import dataclass
from functools import lru_cache

from assay.engine.spark_compat.rowwise import character_sets as sets
from assay.engine.spark_compat.rowwise import regex_pieces as pieces
from assay.engine.spark_compat.rowwise.regex_pieces import Piece
from assay.engine.spark_compat.rowwise.regex_reader import Reader

_LINE_ENDS = r"\n\r\x85\u2028\u2029"
_COUNTS = {"*": (0, None), "+": (1, None), "?": (0, 1)}
# Java's `$` also matches before a last line break, and its `\b` may leave these out of a word.
_ENDS_A_LINE = f"[{_LINE_ENDS}]$"
_NO_WORD_IN_JAVA = r"[\p{M}\p{Nl}\p{Pc}\u200c\u200d--_]"


@dataclass(frozen=True)
class Regex:
    python: re.Pattern[str]
    sail: str | None
    """None if it needs what Sail lacks."""
    odd_text: str
    """Sail's pattern for the texts on which it would be wrong, if there are any."""
    may_be_empty: bool


@lru_cache(maxsize=1024)
def translate(pattern: str) -> Regex:
    parser = _Parser(pattern)
    whole = parser.alternatives()
    if parser.take(r"\)"):
        raise parser.fault("a `)` closes nothing")
    try:
        python = re.compile(whole.python)
    except (re.error, OverflowError) as error:
        raise parser.refusal(str(error)) from error
    return Regex(python, whole.sail, "|".join(sorted(parser.odd_texts)), whole.may_be_empty)


class _Parser(Reader):
    def __init__(self, pattern: str) -> None:
        super().__init__(pattern)
        self.odd_texts: set[str] = set()
        self._groups = 0

    def alternatives(self) -> Piece:
        choices: list[list[Piece]] = [[]]
        while not self.take(r"(?=\))|\Z"):
            if self.take(r"\|"):
                choices.append([])
            elif found := self.take(r"\(\?([idmsuxU]*)(?:-([idmsuxU]*))?\)"):
                self._set_flags(found)
            else:
                choices[-1].append(self._counted(self._atom()))
        return pieces.either([pieces.in_turn(choice) for choice in choices])

    def _set_flags(self, found: re.Match[str]) -> None:
        on, off = (letters.replace("U", "Uu") for letters in found.groups(""))
        self.flags = "".join(set(self.flags + on) - set(off))

    def _counted(self, piece: Piece) -> Piece:
        least: int
        most: int | None
        if found := self.take("[*+?]"):
            least, most = _COUNTS[found[0]]
        elif found := self.take(r"\{([0-9]+)(,?)([0-9]*)\}"):
            least = int(found[1])
            most = int(found[3]) if found[3] else None if found[2] else least
        elif self.take(r"\{"):
            raise self.fault("a `{` starts no count")
        else:
            return piece
        if most is not None and most < least:
            raise self.fault("a count runs backwards")
        manner = self.take("[?+]")
        return pieces.repeated(piece, least, most, manner[0] if manner else "")

    def _atom(self) -> Piece:
        if self.take(r"\("):
            return self._group()
        if self.take("[*+?]"):
            raise self.fault("it has nothing to repeat")
        if self.take(r"(?=\{)"):
            return pieces.in_turn([])
        if found := self.take(r"[$^]|\\[AzZ]"):
            return self._anchor(found[0][-1])
        if found := self.take(r"\\(?:[GX]|b\{g\})"):
            raise self.refusal(f"it uses {found[0]}")
        if found := self.take(r"\\([bB])"):
            return self._boundary(found[1])
        if found := self.take(r"\\(?:([1-9])|k<([a-zA-Z][a-zA-Z0-9]*)>)"):
            return self._reference(found[1], found[2])
        if self.take(r"\\R"):
            breaks = pieces.character(r"\r\n"), pieces.character(rf"[\x0b\f{_LINE_ENDS}]")
            return pieces.grouped(pieces.either(breaks))
        if self.take(r"\."):
            return pieces.character(r"[\s\S]" if "s" in self.flags else f"[^{self._line_ends}]")
        return pieces.character(sets.spelt(self.members()))

    @property
    def _line_ends(self) -> str:
        return r"\n" if "d" in self.flags else _LINE_ENDS

    def _group(self) -> Piece:
        outer = self.flags
        if found := self.take(r"\?([idmsuxU]*)(?:-([idmsuxU]*))?:"):
            self._set_flags(found)
            opening = "(?:"
        elif found := self.take(r"\?(?:<?[=!]|>)"):
            opening = "(" + found[0]
        else:
            found = self.take(r"\?<([a-zA-Z][a-zA-Z0-9]*)>")
            opening = f"(?P<{found[1]}>" if found else "("
            self._groups += 1
        inner = self.alternatives()
        if not self.take(r"\)"):
            raise self.fault("a `(` is not closed")
        self.flags = outer
        if opening in ("(?=", "(?!"):
            return pieces.assertion(f"{opening}{inner.python})")
        if opening not in ("(?<=", "(?<!"):
            return pieces.grouped(inner, opening)
        if inner.ways is None:
            raise self.refusal("it looks behind for too many lengths of text")
        between = "|" if opening == "(?<=" else ""
        return pieces.assertion(f"(?:{between.join(f'{opening}{way})' for way in inner.ways)})")

    def _anchor(self, mark: str) -> Piece:
        ends, by_line = self._line_ends, "m" in self.flags and mark in "^$"
        whole_break = "" if "d" in self.flags else r"(?!(?<=\r)\n)"
        if by_line:
            at_edge = rf"(?<![^{ends}])(?!\Z)" if mark == "^" else f"(?![^{ends}])"
            return pieces.assertion(whole_break + at_edge)
        if mark in "^Az":
            return pieces.assertion(r"\Z", "$") if mark == "z" else pieces.assertion("^", "^")
        self.odd_texts.add(_ENDS_A_LINE)
        last_break = r"\n" if "d" in self.flags else rf"\r\n|[{ends}]"
        return pieces.assertion(rf"{whole_break}(?=(?:{last_break})?\Z)", "$")

    def _boundary(self, letter: str) -> Piece:
        """An accent belongs to the word of its letter."""
        names = ("w",) if "U" in self.flags else ("LD", "Mn")
        classes = (sets.named(name, unicode=True, any_case=False) or () for name in names)
        word = sets.spelt(sets.union([*sets.runs("__"), *(span for it in classes for span in it)]))
        after_word, after_other = ("!", "=") if letter == "b" else ("=", "!")
        python = f"(?:(?<={word})(?{after_word}{word})|(?<!{word})(?{after_other}{word}))"
        self.odd_texts.add(_NO_WORD_IN_JAVA)
        return pieces.assertion(python, "\\" + letter)

    def _reference(self, digits: str | None, name: str | None) -> Piece:
        """Further digits count as long as there is such a group."""
        while (
            digits
            and (found := self.take("(?=([0-9]))"))
            and int(digits + found[1]) <= self._groups
        ):
            digits += found[1]
            self.take(".")
        case = "" if "i" not in self.flags else "i" if "u" in self.flags else "ai"
        target = f"\\{digits}" if digits else f"(?P={name})"
        return Piece(f"(?{case}:{target})", None, True, None)
