"""Sets of characters, as the classes of Java's regular expressions name them."""

import re
import sys
from collections import defaultdict
from collections.abc import Iterable
from functools import cache, lru_cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

Spans = tuple[tuple[int, int], ...]
"""The first and last code point of each run of members, in order."""

# Each pair of characters is a run. Java's short classes hold only ASCII.
_PLAIN = {
    "d": "09", "w": "09AZ__az", "s": "\t\r  ", "v": "\n\r\x85\x85\u2028\u2029",
    "h": "\t\t  \xa0\xa0\u1680\u1680\u180e\u180e\u2000\u200a\u202f\u202f\u205f\u205f\u3000\u3000",
    "Digit": "09", "Lower": "az", "Upper": "AZ", "Alpha": "AZaz", "Alnum": "09AZaz",
    "Punct": "!/:@[`{~", "Graph": "!~", "Print": " ~", "Blank": "\t\t  ", "Space": "\t\r  ",
    "Cntrl": "\0\x1f\x7f\x7f", "XDigit": "09AFaf", "ASCII": "\0\x7f", "L1": "\0\xff",
}  # fmt: skip
_SPACE = r"\p{Z}\t-\r\x85"
_WORD = r"\pL\pM\p{Nl}\p{Nd}\p{Pc}\x{200c}\x{200d}Ⓐ-ⓩ🄰-🅉🅐-🅩🅰-🆉"
# By their names in small letters, as the inside of a class that Arrow reads.
_UNICODE = {
    "d": r"\p{Nd}", "digit": r"\p{Nd}", "s": _SPACE, "space": _SPACE, "whitespace": _SPACE,
    "w": _WORD, "word": _WORD, "letter": r"\pL", "punct": r"\pP", "punctuation": r"\pP",
    "cntrl": r"\p{Cc}", "control": r"\p{Cc}", "blank": r"\p{Zs}\t", "ld": r"\pL\p{Nd}",
    "lc": r"\p{Lu}\p{Ll}\p{Lt}",
}  # fmt: skip
_BLOCKS = {
    "basiclatin": "\0\x7f", "latin1supplement": "\x80\xff", "latinextendeda": "\u0100\u017f",
    "combiningdiacriticalmarks": "\u0300\u036f", "greek": "\u0370\u03ff", "thai": "\u0e00\u0e7f",
    "cyrillic": "\u0400\u04ff", "hebrew": "\u0590\u05ff", "arabic": "\u0600\u06ff",
    "devanagari": "\u0900\u097f", "hiragana": "\u3040\u309f", "katakana": "\u30a0\u30ff",
    "cjkunifiedideographs": "\u4e00\u9fff", "hangulsyllables": "\uac00\ud7af",
}  # fmt: skip
_LAST_CASED = 0x1E943


def union(spans: Iterable[tuple[int, int]]) -> Spans:
    merged: list[tuple[int, int]] = []
    for first, last in sorted(spans):
        if merged and first <= merged[-1][1] + 1:
            merged[-1] = merged[-1][0], max(last, merged[-1][1])
        else:
            merged.append((first, last))
    return tuple(merged)


def complement(spans: Spans) -> Spans:
    firsts = [0, *(last + 1 for _, last in spans)]
    lasts = [*(first - 1 for first, _ in spans), sys.maxunicode]
    return tuple((first, last) for first, last in zip(firsts, lasts, strict=True) if first <= last)


def intersection(one: Spans, other: Spans) -> Spans:
    return complement(union(complement(one) + complement(other)))


def runs(ends: str) -> Spans:
    return tuple(zip(map(ord, ends[::2]), map(ord, ends[1::2]), strict=True))


def in_any_case(spans: Spans, *, unicode: bool) -> Spans:
    def has(point: int) -> bool:
        return any(first <= point <= last for first, last in spans)

    groups = _case_groups() if unicode else [(it, it + 32) for it in range(ord("A"), ord("Z") + 1)]
    return union([*spans, *((it, it) for group in groups if any(map(has, group)) for it in group)])


@lru_cache(maxsize=64)
def named(name: str, *, unicode: bool, any_case: bool) -> Spans | None:
    """The class `\\p{name}`, or a short one such as `\\d`. None if it is not known here."""
    prefix, bare = re.findall("^(Is|In|(?i:sc|script|gc|general_category|blk|block)=|)(.*)", name)[
        0
    ]
    key = re.sub("[-_ ]", "", bare.lower())
    if prefix.lower() in ("in", "blk=", "block="):
        return runs(_BLOCKS[key]) if key in _BLOCKS else None
    if bare in _PLAIN and (not (unicode or prefix) or bare in ("v", "h", "ASCII", "L1")):
        return runs(_PLAIN["Alpha" if any_case and bare in ("Lower", "Upper") else bare])
    if any_case and bare in ("Lu", "Ll", "Lt"):
        return _matching(_UNICODE["lc"])
    if bare in ("C", "Cn"):  # which hold what is not assigned
        others = r"\pL\pM\pN\pP\pS\pZ" + r"\pC" * (bare == "Cn")
        return _matching("^" + others)
    if re.fullmatch("[LMNPSZC][a-z]?", bare):
        return _matching(rf"\p{{{bare}}}")
    if key in _UNICODE and (prefix or unicode or bare in ("LC", "LD")):
        return _matching(_UNICODE[key])
    return _matching(rf"\p{{{bare.title()}}}") if prefix and bare.isidentifier() else None


def spelt(spans: Spans) -> str:
    """In a form that Python and Sail both take. Sail takes no surrogates, and no text has any."""
    spans = intersection(spans, complement(((0xD800, 0xDFFF),)))
    if len(spans) == 1 and spans[0][0] == spans[0][1]:
        return _spelt(spans[0][0])
    inside = "".join(_spelt(first) + f"-{_spelt(last)}" * (last > first) for first, last in spans)
    return f"[{inside}]" if spans else r"[^\s\S]"


def _spelt(point: int) -> str:
    return chr(point) if point < 128 and chr(point).isalnum() else f"\\U{point:08x}"


def _matching(members: str) -> Spans | None:
    """Arrow has Unicode's tables of scripts, which Python lacks."""
    points = np.r_[:0xD800, 0xE000 : sys.maxunicode + 1].astype("<u4")
    every = pa.array([points.tobytes().decode("utf-32-le")])
    try:  # `BA` is nowhere in a text that is in order, and so it can mark the runs
        marked = pc.replace_substring_regex(every, f"([{members}]+)", r"BA\1BA")[0].as_py()
    except pa.ArrowInvalid:
        return None
    return tuple((ord(run[0]), ord(run[-1])) for run in re.findall("BA(.+?)BA", marked, re.S))


@cache
def _case_groups() -> list[tuple[int, ...]]:
    """Characters that Java takes for the same: the small form of their capitals is."""
    groups = defaultdict(list)
    for point in range(_LAST_CASED + 1):
        capital = chr(point).upper()
        groups[(capital if len(capital) == 1 else chr(point)).lower()[0]].append(point)
    return [tuple(group) for group in groups.values() if len(group) > 1]
