"""What became of the histories that were followed."""

from collections import Counter
from dataclasses import dataclass, field


@dataclass
class Report:
    histories: int = 0
    modes: Counter = field(default_factory=Counter)
    """Of the views' updates after the first."""
    actions: Counter = field(default_factory=Counter)
    failures: list[str] = field(default_factory=list)
    refused: list[str] = field(default_factory=list)
    """Queries that the engine cannot run even whole. They count as no history."""
    fell_back: list[str] = field(default_factory=list)
    """Views that were recomputed in full, as the engine failed on their incremental plan."""
    incremental: set[str] = field(default_factory=set)
    """The views in which an incremental update has added or removed a row."""

    def __str__(self):
        modes, changed = self.modes, self.modes.total()
        return (
            f"{self.histories} histories equal a full recompute, and {len(self.failures)} do not. "
            f"The engine refused {len(self.refused)} more queries.\n"
            f"{modes['incremental'] + modes['append']} of {changed} updates were incremental: "
            f"{modes['incremental']} by group, and {modes['append']} of a stream's rows.\n"
            f"Actions: {', '.join(f'{count} {name}' for name, count in self.actions.items())}."
        )
