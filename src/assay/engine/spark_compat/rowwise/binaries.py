"""Bytes, and text as bytes."""

import base64
import codecs
import re

_CHARSETS = ("US-ASCII", "ISO-8859-1", "UTF-8", "UTF-16BE", "UTF-16LE", "UTF-16", "UTF-32")
_MARKS = {"UTF-16": (codecs.BOM_UTF16_BE, codecs.BOM_UTF16_LE),
          "UTF-32": (codecs.BOM_UTF32_BE, codecs.BOM_UTF32_LE)}  # fmt: skip
_NO_DIGIT = re.compile("[^A-Za-z0-9+/]")
_BLANKS = re.compile("[\t-\r\x1c- \u1680\u2000-\u2006\u2008-\u200a\u2028\u2029\u205f\u3000]")
_D = "[A-Za-z0-9+/]"
WELL_FORMED_BASE64 = f"^(?:{_D}{{4}})*(?:{_D}{{2}}(?:==)?|{_D}{{3}}=?)?$"


def encode(text: str, charset: str) -> bytes:
    """Java writes the high byte first, and says so only in UTF-16."""
    charset = _known(charset)
    mark = codecs.BOM_UTF16_BE if charset == "UTF-16" and text else b""
    try:
        return mark + text.encode(charset + "BE" * (charset in _MARKS))
    except UnicodeError:
        raise _malformed(charset) from None


def decode(data: bytes, charset: str) -> str:
    charset = _known(charset)
    unmarked = charset in _MARKS and not data.startswith(_MARKS[charset])
    try:
        return data.decode(charset + "BE" * unmarked)
    except UnicodeError:
        raise _malformed(charset) from None


def unbase64(text: str) -> bytes:
    """Java skips what is no digit, and is strict only about the end."""
    head, padded, tail = text.partition("=")
    digits = _NO_DIGIT.sub("", head)
    odd = len(digits) % 4
    badly_padded = padded and (odd == 0 or (odd == 2 and not tail.startswith("=")))
    if odd == 1 or badly_padded or _NO_DIGIT.sub("", tail):
        raise ValueError(f"`{text}` is not valid Base64 at its end.")
    return base64.b64decode(digits + "==")


def checked_unbase64(text: str) -> bytes | None:
    """None for anything but Base64 and blanks."""
    bare = _BLANKS.sub("", text)
    if not re.fullmatch(WELL_FORMED_BASE64, bare) or re.search("=[^=]", text):
        return None
    return unbase64(bare)


def part(data: bytes, start: int, count: int) -> bytes:
    first = start - 1 if start > 0 else len(data) + start if start else 0
    return data[max(first, 0) : max(first + count, 0)]


def reverse(data: bytes) -> bytes:
    return data[::-1]


def pad(data: bytes, length: int, filler: bytes, on_left: bool) -> bytes:
    if length <= len(data) or not filler:
        return data[: max(length, 0)]
    padding = (filler * (length // len(filler) + 1))[: length - len(data)]
    return padding + data if on_left else data + padding


def _known(charset: str) -> str:
    if charset.upper() not in _CHARSETS:
        raise ValueError(f"[INVALID_PARAMETER_VALUE] `{charset}` is not one of {_CHARSETS}.")
    return charset.upper()


def _malformed(charset: str) -> ValueError:
    return ValueError(f"[MALFORMED_CHARACTER_CODING] A value has no form in {charset}.")
