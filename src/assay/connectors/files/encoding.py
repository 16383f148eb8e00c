"""Says which encoding a file's text is in."""

import codecs
import re
from functools import lru_cache

from assay.connectors.files.faults import HoldError, shown

_MARKS = {
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
}
_ANY_MARK = tuple(_MARKS)
_WIDE = ("utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be")
_CODE_PAGES = (*(f"cp{page}" for page in range(1250, 1258)), "cp874", "cp932", "cp949", "gb18030")
_LATIN = ("cp1250", "cp1254", "cp1257")
_OTHER_SCRIPT = re.compile(rb"[\x80-\xff]{4}|(?:^| )[\xc0-\xff]{2,3} |(?:[\x81-\x8b].){2}")
# Spellings that only another Latin page explains, such as Gdañsk, mìsto, Bia³ystok and Ayþe.
_NOT_WESTERN = re.compile(
    rb"\xf1(?![aeiou\xe0-\xfa])|[\xec\xf9\xb3\xb9][a-z]|[a-z]\xbf|[\xd0\xdd\xde\xf0\xfd\xfe]"
)
_WORD = re.compile(rb"[A-Za-z]{0,20}[\x80-\xff][\x40-\xff]{0,60}")
_WESTERN_UTF8 = re.compile(rb"[\xc2\xc3][\x80-\xbf]|\xe2[\x80\x82][\x80-\xbf]")
_SAMPLE_BYTES = 1 << 14


def declared(head: bytes) -> tuple[str, int]:
    """The encoding that a byte-order mark names, and the mark's length."""
    if not head.startswith(_ANY_MARK):
        return "", 0
    return next((name, len(mark)) for mark, name in _MARKS.items() if head.startswith(mark))


def wide(head: bytes) -> str:
    """UTF-16 or UTF-32 with no mark, if the text is in one."""
    if b"\0" not in head[:4]:
        return ""
    import chardet

    found = chardet.detect(head[:_SAMPLE_BYTES])["encoding"] or ""
    return found.lower() if found.lower() in _WIDE else ""


def narrow(data: bytes, is_end: bool) -> str:
    """The encoding of the first bytes of a file that are not all ASCII."""
    decoder = codecs.getincrementaldecoder("utf-8")("ignore")
    text = decoder.decode(data)
    valid, unfinished = len(text.encode()), decoder.getstate()[0]
    # A last é in a code page looks like the start of a character in UTF-8; a last Ã hardly does.
    is_letter = is_end and len(unfinished) == 1 and unfinished not in b"\xc2\xc3\xe2"
    excused = 0 if is_letter else len(unfinished)
    # Text in a code page is hardly ever valid UTF-8, so a few bad bytes are damage to UTF-8.
    if len(data) - valid - excused <= valid - len(text.encode("ascii", "ignore")):
        return "utf-8"
    if name := _code_page(data):
        return name
    raise HoldError(
        f"It is not UTF-8, and {_first_word(data)} could be in more than one code page. "
        "Set the option `encoding`, such as windows-1252, or save it as UTF-8."
    )


def _code_page(data: bytes) -> str:
    """Empty unless the text as it stands, and its accented words alone, point to the same one."""
    if not (name := _of_words(_words(data))):
        return ""
    own, best, _ = _standing(data[_before_accents(data) :][:_SAMPLE_BYTES], name)
    return name if own > best else ""


def _words(data: bytes) -> bytes:
    """Digits and separators say nothing of the language, and would drown the words that do."""
    start = _before_accents(data)
    words = tuple(dict.fromkeys(_WORD.findall(data, start, start + (1 << 18))))[:500]
    return b" ".join(words) + b" "


def _standing(sample: bytes, name: str) -> tuple[float, float, str]:
    """The confidence in this code page's reading, and in the likeliest other, with its name."""
    scores = _scores(sample)
    own, _ = scores.pop(sample.decode(name, "replace"), (0.0, ""))
    return own, *max(scores.values(), default=(-1.0, ""))


def _before_accents(data: bytes) -> int:
    first = len(data) - len(data.lstrip(bytes(range(128))))
    return max(first - 200, 0)


def _first_word(data: bytes) -> str:
    return shown(next(_WORD.finditer(data))[0].decode("cp1252", "replace"))


def _scores(sample: bytes) -> dict[str, tuple[float, str]]:
    """Each reading's confidence and code page."""
    import chardet

    scores: dict[str, tuple[float, str]] = {}
    for guess in chardet.detect_all(sample, ignore_threshold=True, include_encodings=_CODE_PAGES):
        if name := guess["encoding"]:
            reading = sample.decode(name, "replace")
            scores.setdefault(reading, (guess["confidence"], codecs.lookup(name).name))
    return scores


@lru_cache(maxsize=256)
def _of_words(sample: bytes) -> str:
    scores = _scores(sample)
    ranked = [*sorted(scores.values(), reverse=True), (0.0, ""), (0.0, "")]
    (best, name), (second, _) = ranked[:2]
    if best >= max(0.05, 2 * second) and len(sample) - len(sample.decode("ascii", "ignore")) >= 5:
        return name
    # A few accents prove little, so of a near tie the commonest code page is put forward.
    western, _ = scores.get(sample.decode("cp1252", "replace"), (-1.0, ""))
    rivals = [score for score, page in ranked if page in _LATIN]
    near = western >= 0.75 * max(rivals, default=0.0)
    foreign = _OTHER_SCRIPT.search(sample) or _NOT_WESTERN.search(sample)
    return "cp1252" if near and not foreign else ""


def refuse_mixture(data: bytes, guessed: str) -> None:
    if guessed == "cp1252" and (found := _WESTERN_UTF8.search(data)):
        raise HoldError(
            f"It mixes windows-1252 with UTF-8, such as {shown(found[0].decode())}. Save it in "
            "one encoding, or set the option `encoding` to UTF-8 to have the rest quarantined."
        )
    if guessed in _CODE_PAGES and not data.isascii():
        words = _words(data)
        own, best, name = _standing(words, guessed)
        if best > 2 * own and _of_words(words) != guessed:
            raise HoldError(
                f"Its start reads as {guessed}, and a later part as {name}. Set the option "
                "`encoding`, or save it as UTF-8."
            )
