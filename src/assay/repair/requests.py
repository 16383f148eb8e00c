"""The repairs that a user can ask for."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Retry:
    table: str


@dataclass(frozen=True)
class Reload:
    file: str
    cleaned: bool = False
    """The user's word that it holds no erased record."""


@dataclass(frozen=True)
class PutAside:
    reason: str
    file: str | None = None
    where: str | None = None
    table: str | None = None


@dataclass(frozen=True)
class BringBack:
    number: int


Mend = Retry | Reload | PutAside | BringBack
