"""The regular expression functions."""

import re
from collections.abc import Iterator
from functools import lru_cache

from assay.engine.spark_compat.rowwise.java_regex import translate
from assay.errors import CodeError

_REPLACEMENT = re.compile(r"\\(.)|\$\{(\w+)\}|\$(\d+)|([^\\$]+)|(.)", re.S)


def rlike(text: str, pattern: str) -> bool:
    return translate(pattern).python.search(text) is not None


def regexp_extract(text: str, pattern: str, group: int) -> str:
    return next((_group(found, group) for found in _matches(text, pattern)), "")


def regexp_extract_all(text: str, pattern: str, group: int) -> list[str]:
    return [_group(found, group) for found in _matches(text, pattern)]


def regexp_substr(text: str, pattern: str) -> str | None:
    return regexp_extract(text, pattern, 0) or None


def regexp_count(text: str, pattern: str) -> int:
    return sum(1 for _ in _matches(text, pattern))


def regexp_instr(text: str, pattern: str, _number: int = 0) -> int:
    """Spark ignores the group, and counts as Java does: two for an emoji."""
    starts = (found.start() for found in _matches(text, pattern))
    return next((len(text[:at].encode("utf-16-le")) // 2 + 1 for at in starts), 0)


def regexp_replace(text: str, pattern: str, replacement: str, position: int) -> str:
    translate(pattern)  # a bad one fails wherever the search would start
    if position > max(len(text), 1):
        return text
    kept, text = text[: position - 1], text[position - 1 :]
    pieces, end = [kept], 0
    for found in _matches(text, pattern):
        parts = replacement_parts(pattern, replacement)
        text = found.string
        pieces.append(text[end : found.start()])
        pieces += (part if isinstance(part, str) else found[part] or "" for part in parts)
        end = found.end()
    return _whole("".join(pieces) + text[end:])


def split(text: str, pattern: str, limit: int) -> list[str]:
    if not pattern and text:
        count = limit if 0 < limit < len(text) else len(text)
        return [*text[: count - 1], text[count - 1 :]]
    pieces: list[str] = []
    end = 0
    for found in _matches(text, pattern):
        if len(pieces) + 1 == limit:
            break
        text = found.string
        if found.end() > 0:
            pieces.append(text[end : found.start()])
            end = found.end()
    return list(map(_whole, [*pieces, text[end:]]))


@lru_cache(maxsize=1024)
def replacement_parts(pattern: str, replacement: str) -> list[str | int]:
    """Literal text, and the numbers of groups."""
    regex = translate(pattern).python
    parts: list[str | int] = []
    for escaped, name, digits, plain, _ in _REPLACEMENT.findall(replacement):
        if escaped or plain:
            parts.append(escaped or plain)
        elif name in regex.groupindex:
            parts.append(regex.groupindex[name])
        elif digits and int(digits[0]) <= regex.groups:
            used = max(n for n in range(1, len(digits) + 1) if int(digits[:n]) <= regex.groups)
            parts += int(digits[:used]), digits[used:]
        else:
            raise CodeError(
                f"The replacement `{replacement}` names no group of `{pattern}`.",
                hint="Put a backslash before a `$` or a backslash that stands for itself.",
            )
    return parts


def _group(found: re.Match[str], group: int) -> str:
    if not 0 <= group <= found.re.groups:
        raise CodeError(f"[INVALID_PARAMETER_VALUE] The regular expression has no group {group}.")
    return _whole(found[group] or "")


def _matches(text: str, pattern: str) -> Iterator[re.Match[str]]:
    """After an empty match Java moves on by one character, where Python tries again."""
    search, position = translate(pattern).python.search, 0
    while position <= len(text) and (found := search(text, position)):
        yield found
        position = found.end()
        if position == found.start():
            text, position = _halved(text, position), position + 1


def _halved(text: str, at: int) -> str:
    """To Java an emoji is two characters, so it moves on into the middle of one."""
    if (beyond := ord(text[at : at + 1] or " ") - 0x10000) < 0:
        return text
    return f"{text[:at]}{0xD800 + (beyond >> 10):c}{0xDC00 + (beyond & 0x3FF):c}{text[at + 1 :]}"


def _whole(text: str) -> str:
    """Halves that meet again are one character. Spark stores any other as a question mark."""
    if text.isascii():
        return text
    joined = text.encode("utf-16", "surrogatepass").decode("utf-16", "surrogatepass")
    return joined.encode(errors="replace").decode()
