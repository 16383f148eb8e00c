"""Numbers as people write them: with a decimal point or comma, and with grouped thousands."""

import re

MARKS = frozenset(".,")

_POINT_LANGUAGES = "en zh ja ko he iw th hi bn ta te mr gu ur ms fil tl ga mt sw cy ar"
_POINT_LOCALES = "de-ch de-li it-ch es-mx es-us es-pe es-pr es-do es-gt es-hn es-ni es-pa es-sv"


def _pattern(mark: str, groupers: str) -> re.Pattern[str]:
    # Groups are of three, or of two and then three as in India.
    grouped = rf"[1-9]\d{{0,2}}(?P<by>[{groupers}'’ \xa0\u202f\u2009])(?:\d{{2,3}}(?P=by))*\d{{3}}"
    return re.compile(
        rf"(?P<sign>[-+−]?)(?=[.,]?\d)(?P<whole>{grouped}|\d*)"
        rf"(?:[{mark}](?P<fraction>\d*))?(?P<power>[eE][-+]?\d{{1,4}})?",
        re.ASCII,
    )


_BY_MARK = {".": _pattern(".", ","), ",": _pattern(",", ".")}


def readings(text: str) -> dict[str, str]:
    """The number in plain spelling, for each decimal mark under which the text is one."""
    if text.endswith((")", "-")):  # as accountants write a negative amount
        text = "-" + (text[1:-1] if text[0] + text[-1] == "()" else text.removesuffix("-"))
    found = {}
    for mark, pattern in _BY_MARK.items():
        if match := pattern.fullmatch(text):
            sign, whole, by, fraction, power = match.groups("")
            whole = whole.replace(by, "") if by else whole or "0"
            minus = "-" if sign and sign != "+" else ""
            found[mark] = f"{minus}{whole}{'.' if fraction else ''}{fraction}{power}"
    return found


def decimal_mark_of(locale: str) -> str:
    tag = locale.lower().replace("_", "-")
    point = tag in _POINT_LOCALES.split() or tag.split("-")[0] in _POINT_LANGUAGES.split()
    return "." if point else ","
