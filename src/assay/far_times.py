"""Dates and times outside Python's years 1 to 9999, for printing and comparing."""

from datetime import date, datetime, timezone, tzinfo
from typing import Generic, TypeVar

_Twin = TypeVar("_Twin", date, datetime)


class _Far(Generic[_Twin]):
    """No dataclass or tuple, which `asdict` and `json` would take apart."""

    def __init__(self, year: int, twin: _Twin) -> None:
        """`twin` differs only in its year, which Python can hold."""
        self.year = year
        self.twin: _Twin = twin

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and str(other) == str(self)

    def __hash__(self) -> int:
        return hash(str(self))

    def __repr__(self) -> str:
        return self._with_year(str(self.twin))

    def _with_year(self, text: str) -> str:
        """With a sign, as ISO 8601 and Spark write it."""
        return (f"{self.year:04}" if 0 <= self.year <= 9999 else f"{self.year:+05}") + text[4:]


class FarDate(_Far[date]):
    def isoformat(self) -> str:
        return self._with_year(self.twin.isoformat())


class FarTime(_Far[datetime]):
    """It has those methods of a datetime that printing needs."""

    def astimezone(self, zone: timezone) -> "FarTime":
        moved = self.twin.astimezone(zone)
        return FarTime(self.year + moved.year - self.twin.year, moved)

    def replace(self, *, tzinfo: None) -> "FarTime":
        return FarTime(self.year, self.twin.replace(tzinfo=tzinfo))

    def isoformat(self, sep: str = "T", timespec: str = "auto") -> str:
        return self._with_year(self.twin.isoformat(sep, timespec))

    @property
    def tzinfo(self) -> tzinfo | None:
        return self.twin.tzinfo
