"""The errors that users see. Each says what happened, where, and what to do about it."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any

NOT_SUPPORTED = "[NOT_SUPPORTED] "
"""Marks a refusal that depends on a row's value, and so is raised inside the engine."""


@dataclass(frozen=True)
class Place:
    """A line of the user's code."""

    file: str
    line: int

    def __str__(self) -> str:
        return f"{self.file}:{self.line}"


class AssayError(Exception):
    """The root of all errors that are shown without a traceback."""

    exit_code = 1

    def __init__(self, message: str, *, hint: str = "", place: Place | None = None) -> None:
        super().__init__(message)
        self.message = message
        self.hint = hint
        self.place = place

    def __str__(self) -> str:
        where = f"{self.place}: " if self.place else ""
        return f"{where}{self.message}\n{self.hint}".rstrip()

    def __reduce__(self) -> tuple[Any, ...]:
        """Errors are pickled by workers, and subclasses have constructors of their own."""
        return type(self).__new__, (type(self),), vars(self)


class UpdateError(AssayError):
    """An update failed on its data or on a system error. What it staged is not published."""


class UsageError(AssayError):
    """The call or the settings are wrong, or the action is refused. Nothing changed."""

    exit_code = 2


class CodeError(UsageError):
    """The pipeline's code or a query is wrong."""


class UnknownColumnError(CodeError):
    """A query names a column that its input lacks."""


class UnsupportedError(CodeError):
    """The code is valid on Lakeflow or Spark, but Assay cannot give the same answer."""


@contextmanager
def located(place: Place | None) -> Iterator[None]:
    """Attach this place to errors that do not have a more precise one."""
    try:
        yield
    except AssayError as error:
        error.place = error.place or place
        raise


def nearest(name: str, known: Iterable[str]) -> str:
    """A hint that names the known word nearest to `name`, or else the first few known ones."""
    by_lower = {word.lower(): word for word in known}
    if close := get_close_matches(name.lower(), by_lower, n=1):
        return f"Did you mean `{by_lower[close[0]]}`?"
    words = sorted(by_lower.values())
    more = ", ..." if len(words) > 12 else "."
    return f"Known: {', '.join(words[:12])}{more}" if words else ""
