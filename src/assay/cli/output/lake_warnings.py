"""What the commands that only read say about the lake itself."""

from typing import TYPE_CHECKING

from assay.cli.output.terminal import say

if TYPE_CHECKING:
    from assay.project.project import Project
NOTHING_YET = "Nothing is published yet. Try: assay run"


def show_warnings(project: "Project") -> None:
    from assay.monitoring.history import listings

    for warning in listings.warnings(project):
        say(warning, "yellow")
