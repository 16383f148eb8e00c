"""Parts of a regular expression in the dialects of Python and Sail, and how they combine."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import islice, product

_MOST_WAYS = 200


@dataclass(frozen=True)
class Piece:
    python: str
    sail: str | None
    """None if it needs what Sail lacks."""
    may_be_empty: bool
    ways: tuple[str, ...] | None
    """The same as alternatives that each have one length, as Python's lookbehind needs them."""


def character(members: str) -> Piece:
    return Piece(members, members, False, (members,))


def assertion(python: str, sail: str | None = None) -> Piece:
    return Piece(python, sail, True, (python,))


def in_turn(pieces: Sequence[Piece]) -> Piece:
    choices = [it.ways for it in pieces if it.ways is not None]
    ways = _few(map("".join, product(*choices))) if len(choices) == len(pieces) else None
    return Piece(*_joined("", pieces), all(it.may_be_empty for it in pieces), ways)


def either(pieces: Sequence[Piece]) -> Piece:
    ways = _few(way for it in pieces for way in it.ways or ())
    known = all(it.ways is not None for it in pieces)
    return Piece(
        *_joined("|", pieces), any(it.may_be_empty for it in pieces), ways if known else None
    )


def grouped(piece: Piece, opening: str = "(?:") -> Piece:
    python = f"{opening}{piece.python})"
    for_sail = "(" if opening.startswith("(?P") else opening
    sail = None if piece.sail is None or opening == "(?>" else f"{for_sail}{piece.sail})"
    ways = piece.ways if opening == "(?:" else (python,) if len(piece.ways or ()) == 1 else None
    return Piece(python, sail, piece.may_be_empty, ways)


def repeated(piece: Piece, least: int, most: int | None, manner: str) -> Piece:
    """`manner` is `?` for as few times as will do, and `+` for as many with no going back."""
    count = f"{{{least},{'' if most is None else most}}}{manner}"
    # Sail captures otherwise in a loop whose body matches nothing.
    is_plain = piece.sail is not None and manner != "+" and not (piece.may_be_empty and most != 1)
    ways = None
    if most is not None and piece.ways is not None and len(piece.ways) == 1:
        ways = _few(f"(?:{piece.ways[0]}){{{times}}}" for times in range(least, most + 1))
    elif most == 1 and piece.ways is not None:
        ways = piece.ways + ("",) * (least == 0)
    return Piece(
        f"(?:{piece.python}){count}",
        f"(?:{piece.sail}){count}" if is_plain else None,
        piece.may_be_empty or least == 0,
        ways,
    )


def _joined(between: str, pieces: Sequence[Piece]) -> tuple[str, str | None]:
    for_sail = [it.sail for it in pieces if it.sail is not None]
    sail = between.join(for_sail) if len(for_sail) == len(pieces) else None
    return between.join(it.python for it in pieces), sail


def _few(ways: Iterable[str]) -> tuple[str, ...] | None:
    first = tuple(islice(ways, _MOST_WAYS + 1))
    return first if len(first) <= _MOST_WAYS else None
