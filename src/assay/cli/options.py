"""Options that several commands share."""

import shlex
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime, timezone
from enum import Enum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from dateutil.parser import isoparse

from assay.errors import UsageError

if TYPE_CHECKING:
    from assay.project.project import Project
TableName = Annotated[str, typer.Argument(help="The table's name.")]


class Format(str, Enum):
    TABLE = "table"
    JSON = "json"
    CSV = "csv"


FormatOption = Annotated[Format, typer.Option("--format", help="The output format.")]
Now = Annotated[
    str | None,
    typer.Option(metavar="TIME", help="Override the current time (ISO 8601, UTC by default)."),
]
Conf = Annotated[
    list[str] | None, typer.Option(metavar="KEY=VALUE", help="Set a `configuration` value.")
]
Paths = Annotated[list[str] | None, typer.Option(metavar="FROM=TO", help="Map a path prefix.")]
Storage = Annotated[str | None, typer.Option(metavar="FOLDER", help="Where the tables are stored.")]
EngineUrl = Annotated[
    str | None, typer.Option(metavar="URL", help="`embedded`, or a Spark Connect URL.")
]
Target = Annotated[str | None, typer.Option(metavar="NAME", help="The bundle's target.")]
PipelineKey = Annotated[str | None, typer.Option(metavar="KEY", help="The bundle's pipeline.")]
Variables = Annotated[
    list[str] | None, typer.Option(metavar="NAME=VALUE", help="Set a variable of the bundle.")
]
_BUNDLE_OPTIONS = ("--target", "--pipeline", "--var")


@dataclass(frozen=True)
class Invocation:
    folder: Path | None
    debug: bool
    target: str | None = None
    pipeline: str | None = None
    variables: Sequence[str] = ()

    def project(
        self,
        conf: list[str] | None = None,
        paths: list[str] | None = None,
        storage: str | None = None,
        engine: str | None = None,
    ) -> "Project":
        from assay.project.bundles.reader import BundleChoice
        from assay.project.project import Overrides, open_project

        choice = BundleChoice(self.target, self.pipeline, _pairs("--var", list(self.variables)))
        overrides = Overrides(
            _pairs("--conf", conf), _pairs("--path", paths), storage, engine, choice
        )
        return open_project(self.folder, overrides)

    def command(self, storage: str | None) -> Callable[..., str]:
        """Spells another command on the same project and lake, ready to be pasted into a shell."""
        before = ["assay", *(["-C", str(self.folder)] if self.folder else [])]
        chosen = [("--target", self.target), ("--pipeline", self.pipeline)]
        for option, value in (*chosen, *(("--var", pair) for pair in self.variables)):
            before += [option, value] if value else []
        after = ["--storage", storage] if storage else []
        return lambda *words: shlex.join([*before, *words, *after])


def bundle_options_first(arguments: Sequence[str]) -> list[str]:
    """They belong to `assay` itself, but are also taken after a command's name."""
    first: list[str] = []
    rest: list[str] = []
    words = iter(arguments)
    for word in words:
        if word == "--":
            rest += [word, *words]
        elif word.partition("=")[0] not in _BUNDLE_OPTIONS:
            rest.append(word)
        elif "=" in word:
            first.append(word)
        elif (value := next(words, None)) is not None:
            first += [word, value]
        else:
            return [word]  # for the parser to say that its value is missing
    return first + rest


def invocation(context: typer.Context) -> Invocation:
    found: Invocation = context.obj
    return found


def parse_time(text: str | None) -> datetime | None:
    if text is None:
        return None
    try:
        moment: datetime = isoparse(text)
    except ValueError:
        raise UsageError(
            f"`{text}` is not a time.", hint="Write it as 2026-03-02T09:00:00Z."
        ) from None
    return moment.astimezone(timezone.utc) if moment.tzinfo else moment.replace(tzinfo=timezone.utc)


def names(lists: list[str] | None) -> list[str]:
    """`--refresh a,b --refresh c` names three tables."""
    return [name.strip() for text in lists or () for name in text.split(",") if name.strip()]


def _pairs(option: str, given: list[str] | None) -> dict[str, str]:
    for text in given or ():
        if "=" not in text:
            raise UsageError(f"{option} takes a pair such as a=b, not `{text}`.")
    return dict(text.split("=", 1) for text in given or ())
