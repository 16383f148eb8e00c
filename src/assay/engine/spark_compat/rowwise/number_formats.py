"""The formats of `to_number` and `to_char`, such as `S$9,999.00`."""

import re
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import lru_cache

from assay.errors import CodeError

_FORMAT = re.compile(r"(MI|S)?(\$)?((?:[09]+(?:,[09]+)*)?)(?:(\.)([09]*))?(MI|S|PR)?")
_SIGNS = {"S": "[-+]?", "MI": "-?"}
_BLANK = "\t-\r\x1c- \u1680\u2000-\u2006\u2008-\u200a\u2028\u2029\u205f\u3000"


@dataclass(frozen=True)
class NumberFormat:
    sign_before: str
    dollar: str
    groups: tuple[str, ...]
    """The digits between commas. A group that starts with 0 must be full."""
    point: str
    scale: int
    sign_after: str

    @property
    def precision(self) -> int:
        return sum(map(len, self.groups)) + self.scale

    def usual_text(self) -> str:
        """A regular expression for what is the number itself, once `$` and commas are gone."""
        whole, is_needed = "", False
        for group in self.groups:
            before = whole and (f"{whole}," if is_needed else f"(?:{whole},)?")
            whole = f"{before}[0-9]{{{len(group) if group[0] == '0' else 1},{len(group)}}}"
            is_needed |= group[0] == "0"
        fraction = rf"(?:\.[0-9]{{1,{self.scale}}})?" if self.scale else ""
        sign = _SIGNS.get(self.sign_before, "")
        return f"^{sign}{re.escape(self.dollar)}{whole}{fraction}$" if whole else r"[^\s\S]"


@lru_cache(maxsize=256)
def number_format(text: str) -> NumberFormat:
    found = _FORMAT.fullmatch(text.upper().replace("G", ",").replace("D", "."))
    before, dollar, whole, point, fraction, after = found.groups("") if found else [""] * 6
    if not (whole or fraction) or before == after != "":
        raise CodeError(
            f"[INVALID_FORMAT] `{text}` is not a valid number format.",
            hint="It is a sign (S or MI), `$`, digits (0, 9 and commas), a point, more digits "
            "and a sign (S, MI or PR), each optional.",
        )
    groups = tuple(filter(None, whole.split(",")))
    return NumberFormat(before, dollar, groups, point, len(fraction), after)


def to_number(text: str, pattern: str, strict: bool) -> Decimal | None:
    number = _read(text, number_format(pattern))
    if number is None and strict:
        raise ValueError(f"[INVALID_FORMAT] `{text}` does not match the format `{pattern}`.")
    return number


def _read(text: str, form: NumberFormat) -> Decimal | None:
    if not form.groups and "." not in text:  # Spark then takes the digits for the whole part
        number = _read(text, replace(form, groups=("9" * form.scale,), point="", scale=0))
        if number:
            raise ValueError(f"[NUMERIC_VALUE_OUT_OF_RANGE] `{text}` is not less than 1.")
        return number
    if not (found := _reader(form).fullmatch(text)):
        return None
    opened, before, whole, fraction, after = (
        re.sub(f"[{_BLANK}]", "", it) for it in found.groups("")
    )
    sizes = [len(group) for group in reversed(whole.split(","))]
    sizes += [0] * (len(form.groups) - len(sizes))
    fit = len(sizes) <= max(len(form.groups), 1) and all(
        size == len(group) if group[0] == "0" else size <= len(group)
        for size, group in zip(sizes, reversed(form.groups), strict=False)
    )
    whole = whole.replace(",", "")
    if not fit or len(fraction) > form.scale or bool(opened) != (after == ">"):
        return None
    negative = (before == "-") != (after in ("-", ">"))
    return Decimal(f"{'-' * negative}{whole}.{fraction}") if whole or fraction else None


@lru_cache(maxsize=256)
def _reader(form: NumberFormat) -> re.Pattern[str]:
    """Blanks may stand among the digits, and nowhere else."""
    whole = rf"[\d,{_BLANK}]*" if form.groups else ""
    digits = rf"[\d{_BLANK}]*" if form.scale else ""
    fraction = rf"(?:\.({digits}))?" if form.point else "()"
    opened, after = (
        ("<?", ">?") if form.sign_after == "PR" else ("", _SIGNS.get(form.sign_after, ""))
    )
    before = _SIGNS.get(form.sign_before, "")
    return re.compile(f"({opened})({before}){re.escape(form.dollar)}({whole}){fraction}({after})")
