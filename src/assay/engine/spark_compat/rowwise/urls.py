"""URLs, read as strictly as Java's URI reads them, and with no part normalized."""

import ipaddress
import re
from functools import lru_cache

from assay.engine.spark_compat.rowwise import regex_functions

PARTS = ("PROTOCOL", "AUTHORITY", "USERINFO", "HOST", "PATH", "QUERY", "FILE", "REF")


def _run_of(marks: str) -> str:
    beyond_ascii = r"[^\0-\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]"
    return rf"(?:[-\w!.~'()*{marks}]|%[0-9a-fA-F]{{2}}|{beyond_ascii})*"


_ANY = _run_of(r";/?:@&=+$,\[\]")
_URI = re.compile(
    r"(?:(?P<PROTOCOL>[a-zA-Z][-+.a-zA-Z0-9]*):|(?![^/?#]*:))"
    rf"(?:(?<=:)(?=[^/#]){_ANY}"
    r"|(?:(?<!:)|(?=/))(?://(?=.)(?P<AUTHORITY>[^/?#]+)?(?![^/?#])|(?!//))"
    rf"(?P<FILE>(?P<PATH>{_run_of(':@&=+$,;/')})(?:\?(?P<QUERY>{_ANY}))?))"
    rf"(?:#(?P<REF>{_ANY}))?",
    re.A | re.S,
)
_LABEL = "[a-zA-Z0-9]+(?:-+[a-zA-Z0-9]+)*"
_BYTE = "0*(?:25[0-5]|2[0-4][0-9]|1[0-9][0-9]|[1-9]?[0-9])"
_SERVER = re.compile(
    rf"(?:(?P<USERINFO>{_run_of(';:&=+$,')})@)?"
    rf"(?P<HOST>\[(?P<v6>[0-9a-fA-F:.]+)(?:%[\w.]+)?\]|{_BYTE}(?:\.{_BYTE}){{3}}"
    rf"|(?:(?:{_LABEL}\.)+(?=[a-zA-Z]))?{_LABEL}\.?)(?::(?P<port>[0-9]*))?",
    re.A,
)
_REGISTRY = re.compile(_run_of("$,;:@&=+"), re.A)
_ESCAPES = re.compile(r"\+|(?:%.{0,2})+", re.S)
_SURROGATE = re.compile(b"\xed[\xa0-\xbf][\x80-\xbf]?")  # one bad character to Java
_ESCAPE = re.compile(r"[+0-9a-fA-F][0-9a-fA-F]|-0")


def part_of(url: str, part: str, strict: bool) -> str | None:
    parts = _parsed(url)
    if parts is None and strict:
        raise ValueError(
            f"[INVALID_URL] `{url}` is not a valid URL. Use try_parse_url to get NULL."
        )
    return parts[part] if parts and part in PARTS else None


def parameter_of(url: str, part: str, key: str, strict: bool) -> str | None:
    """Spark takes the key for a regular expression."""
    query = part_of(url, part, strict) if part == "QUERY" else None
    found = regex_functions.regexp_extract_all(query, f"(&|^){key}=([^&]*)", 2) if query else []
    return found[0] if found else None


def decoded(text: str, strict: bool) -> str | None:
    def characters(run: re.Match[str]) -> str:
        pairs = [run[0][at + 1 : at + 3] for at in range(0, len(run[0]), 3)]
        if not all(map(_ESCAPE.fullmatch, pairs)):
            raise ValueError(f"[CANNOT_DECODE_URL] `{text}` has a `%` without two hex digits.")
        data = bytes(int(pair, 16) for pair in pairs)
        return _SURROGATE.sub(b"\xff", data).decode(errors="replace")

    try:
        return _ESCAPES.sub(lambda it: " " if it[0] == "+" else characters(it), text)
    except ValueError:
        if strict:
            raise
        return None


@lru_cache(maxsize=1024)
def _parsed(url: str) -> dict[str, str | None] | None:
    if not (found := _URI.fullmatch(url)):
        return None
    parts = {"USERINFO": None, "HOST": None, **found.groupdict()}
    if not (authority := found["AUTHORITY"]):
        return parts
    if (server := _SERVER.fullmatch(authority)) and _is_in_range(server):
        return parts | server.groupdict()
    return parts if _REGISTRY.fullmatch(authority) else None


def _is_in_range(server: re.Match[str]) -> bool:
    try:
        ipaddress.IPv6Address(server["v6"] or "::")
    except ValueError:
        return False
    return int(server["port"] or 0) < 2**31
