"""What the user asks an update to do."""

from collections.abc import Sequence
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


@dataclass(frozen=True)
class Selection:
    refresh: Sequence[str] = ()
    full_refresh: Sequence[str] = ()
    full_refresh_all: bool = False
    allow_loss: bool = False
    mend: Mend | None = None
    """An update that mends lands no new file. Every table still catches up with its inputs."""
