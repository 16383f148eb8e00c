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
class SetAsideRequest:
    reason: str
    file: str | None = None
    where: str | None = None
    table: str | None = None


@dataclass(frozen=True)
class UndoSetAside:
    number: int


Repair = Retry | Reload | SetAsideRequest | UndoSetAside
