"""Functions of text."""

from decimal import Decimal
from unicodedata import category

_DIGITS = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"


def locate(wanted: str, text: str, start: int) -> int:
    if start < 1:
        return 0
    return text.find(wanted, start - 1) + 1 if wanted else 1


def mask(text: str, upper: str, lower: str, digit: str, other: str) -> str:
    """An empty mark keeps the character."""
    marks = {"Lu": upper, "Ll": lower, "Nd": digit}
    return "".join(
        (other * 2 if ord(it) > 0xFFFF else marks.get(category(it), other)) or it for it in text
    )


def conv(text: str, old_base: int, new_base: int, ansi: bool) -> str | None:
    """Reads up to the first wrong digit, as 64 bits. A negative base asks for a signed result."""
    text = text.strip(" ").encode().upper().decode()
    if not text or not 2 <= old_base <= 36 or not 2 <= abs(new_base) <= 36:
        return None
    negative, number = text[0] == "-", 0
    for digit in text[negative:]:
        if digit not in _DIGITS[:old_base]:
            break
        number = number * old_base + _DIGITS.index(digit)
    if ansi and number >= 2**64:
        raise OverflowError(f"[ARITHMETIC_OVERFLOW] `{text}` does not fit in 64 bits.")
    number = min(number, 2**64 - 1)
    if negative and new_base > 0:
        number = 2**64 - 1 if number >= 2**63 else -number % 2**64
    elif new_base < 0 and number >= 2**63:
        negative, number = True, 2**64 - number
    digits = ""
    while number or not digits:
        number, last = divmod(number, abs(new_base))
        digits = _DIGITS[last] + digits
    return "-" * (negative and new_base < 0) + digits


def capitalized(text: str) -> str:
    """Only a space starts a new word."""
    return " ".join(
        word[:1].title() + word.lower()[len(word[:1].lower()) :] for word in text.split(" ")
    )


def luhn_check(text: str) -> bool:
    if not text.isdecimal() or max(text) > "\uffff":
        return False
    doubled = (int(digit) << at % 2 for at, digit in enumerate(reversed(text)))
    return sum(sum(divmod(it, 10)) for it in doubled) % 10 == 0


def unscaled_bytes(number: Decimal) -> bytes:
    """What Spark hashes for a wide decimal: its digits, as Java's shortest signed bytes."""
    sign, digits, _ = number.as_tuple()
    whole = int("".join(map(str, digits))) * (-1 if sign else 1)
    return whole.to_bytes((whole + (whole < 0)).bit_length() // 8 + 1, "big", signed=True)
