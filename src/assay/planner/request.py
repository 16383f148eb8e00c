"""What the user asks an update to do."""

from collections.abc import Sequence
from dataclasses import dataclass

from assay.repair.requests import Mend


@dataclass(frozen=True)
class Selection:
    refresh: Sequence[str] = ()
    full_refresh: Sequence[str] = ()
    full_refresh_all: bool = False
    allow_loss: bool = False
    mend: Mend | None = None
    """An update that mends lands no new file. Every table still catches up with its inputs."""
