"""Says which encoding a file's text is in, where the option `encoding` does not."""

import codecs
import io
from functools import lru_cache
from itertools import islice

from assay.connectors.files.faults import HoldError, shown

ASCII = bytes(range(128))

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
_SAMPLE_BYTES = 1 << 14
_LEAD = 0.04
"""In chardet's confidence. Below it, generated exports in eleven code pages were misread."""
# Without the letters that mostly come of misreading another code page, such as ã, ð, ý, þ and È.
_WESTERN = ASCII + (
    "àáâäåæçèéêëìíîïñòóôöõøùúûüßœÁÄÅÆÇÉÍÑÓÖØÚÜ€£°§–—‘’“”„…«»ºª\xa0µ²®©™´".encode("cp1252")
)
_ONLY_WORDS = bytes.maketrans(ASCII[:64], b" " * 64)


def declared(head: bytes) -> tuple[str, int]:
    """The encoding that a byte-order mark names, and the mark's length."""
    if not head.startswith(_ANY_MARK):
        return "", 0
    return next((name, len(mark)) for mark, name in _MARKS.items() if head.startswith(mark))


def wide(head: bytes) -> str:
    """UTF-16 or UTF-32 with no mark, if the text is in one."""
    return next(iter(_detect(head[:_SAMPLE_BYTES], _WIDE)), "") if b"\0" in head[:4] else ""


def is_utf8(data: bytes, is_end: bool) -> bool:
    """Text in a code page is hardly ever valid UTF-8, so a few bad bytes are damage to UTF-8."""
    decoder = codecs.getincrementaldecoder("utf-8")("ignore")
    text = decoder.decode(data)
    valid, unfinished = len(text.encode()), decoder.getstate()[0]
    # A last é in a code page looks like the start of a character in UTF-8; a last Ã hardly does.
    is_letter = is_end and len(unfinished) == 1 and unfinished not in b"\xc2\xc3\xe2"
    excused = 0 if is_letter else len(unfinished)
    return len(data) - valid - excused <= valid - len(text.encode("ascii", "ignore"))


def code_page(data: bytes, is_end: bool) -> str:
    """The likeliest, if it gives ordinary Western text or has a clear lead over other readings."""
    sample = _sample(data, is_end)
    name, lead = _likeliest(sample)
    if lead >= _LEAD or (name == "cp1252" and not data.translate(None, _WESTERN)):
        return name
    word = next(word for word in sample.split() if not word.isascii()).decode("cp1252", "replace")
    raise HoldError(
        f"It is not UTF-8, and {shown(word)} could be in more than one code page. "
        "Set the option `encoding`, such as windows-1252, or save it as UTF-8."
    )


def refuse_mixture(data: bytes, guessed: str, is_end: bool) -> None:
    """A code page that was detected at the start of a file must fit the rest too."""
    if guessed not in _CODE_PAGES or data.isascii():
        return
    if guessed == "cp1252":
        in_utf8 = data.decode(errors="ignore").encode(guessed, "ignore").translate(None, ASCII)
        if in_utf8:
            raise HoldError(
                f"It mixes windows-1252 with UTF-8, such as {shown(in_utf8[:1].decode(guessed))}. "
                "Save it in one encoding, or set the option `encoding` to UTF-8 to have the other "
                "records quarantined."
            )
    sample = _sample(data.partition(b"\n")[2], is_end)  # the first line may lack its start
    name, lead = _likeliest(sample)
    if lead >= _LEAD and sample.decode(name, "replace") != sample.decode(guessed, "replace"):
        raise HoldError(
            f"Its start reads as {guessed}, and a later part as {name}. Set the option "
            "`encoding`, or save it as UTF-8."
        )


def _sample(data: bytes, is_end: bool) -> bytes:
    """The distinct words of lines that are not ASCII. Digits and repeats would drown them."""
    lines = list(islice((line for line in io.BytesIO(data) if not line.isascii()), 1000))
    words = b"".join(lines).translate(_ONLY_WORDS).split()
    whole = words if is_end or b"".join(words[:-1]).isascii() else words[:-1]  # it may be cut
    return b"".join(word + b"\n" for word in dict.fromkeys(whole))


def _likeliest(sample: bytes) -> tuple[str, float]:
    """A code page, and its lead over the likeliest one that reads the sample differently."""
    scores = {} if sample.isascii() else _detect(sample, _CODE_PAGES)
    texts = {name: sample.decode(name, "replace") for name in scores}
    if not (best := next(iter(scores), "")):
        return "", 0
    second = max((scores[name] for name in scores if texts[name] != texts[best]), default=0)
    is_western = texts[best] == sample.decode("cp1252", "replace")
    return "cp1252" if is_western else best, scores[best] - second


@lru_cache(maxsize=16)
def _detect(sample: bytes, candidates: tuple[str, ...]) -> dict[str, float]:
    """The confidence in each encoding that fits, the highest first."""
    import chardet  # slow to import

    guesses = chardet.detect_all(
        sample, ignore_threshold=True, include_encodings=candidates, no_match_encoding=None
    )
    return {
        codecs.lookup(it["encoding"]).name: it["confidence"] for it in guesses if it["encoding"]
    }
