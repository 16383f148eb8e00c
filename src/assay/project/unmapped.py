"""The error for paths and tables that the code names and the settings do not map."""

import json
import re
from collections.abc import Iterable, Mapping, Sequence

from assay.errors import CodeError


class UnmappedError(CodeError):
    """Its hint ends in the lines to add to assay.yml."""

    def __init__(
        self,
        message: str,
        *,
        paths: Iterable[str] = (),
        tables: Mapping[str, str] | None = None,
        guess: str = "",
    ) -> None:
        self.paths = _outermost(paths)
        self.tables = dict(tables or {})
        """From each full name to its shortest spelling."""
        self.guess = guess
        lines = [
            *_section("paths", self.paths, "<folder or file>"),
            *_section("tables", sorted(self.tables.values()), "<Delta folder or data files>"),
        ]
        advice = "Add to assay.yml:" if self.paths else "If it is external, add to assay.yml:"
        super().__init__(message, hint="\n".join([f"{guess} {advice}".strip(), *lines]))


def combined(errors: Sequence[UnmappedError]) -> UnmappedError:
    distinct: dict[str, UnmappedError] = {}
    for error in errors:
        distinct.setdefault(error.message, error)
    if len(distinct) == 1:
        return errors[0]
    lines = [
        f"  {f'{error.place}: ' if error.place else ''}{error.message}{_near(error)}"
        for error in distinct.values()
    ]
    return UnmappedError(
        "\n".join([f"{len(lines)} paths and tables are not mapped to this machine.", *lines]),
        paths=[path for error in errors for path in error.paths],
        tables={name: short for error in errors for name, short in error.tables.items()},
    )


def _near(error: UnmappedError) -> str:
    return f" {error.guess}" if error.guess.endswith("?") else ""


def _outermost(paths: Iterable[str]) -> list[str]:
    """A prefix is mapped as it is spelt, so it ends before any glob."""
    prefixes = {re.sub(r"/[^/]*[*?\[{].*", "", path).rstrip("/") or "/" for path in paths}
    return sorted(p for p in prefixes if not any(p.startswith(f"{other}/") for other in prefixes))


def _section(title: str, keys: Sequence[str], value: str) -> list[str]:
    lines = [
        f"  {_as_key(key)}: {'kafka://<host:port>' if key.startswith('kafka://') else value}"
        for key in keys
    ]
    return [f"{title}:", *lines] if keys else []


def _as_key(text: str) -> str:
    plain = re.fullmatch(r"[\w/.][\w/.:@=-]*[\w/]", text)
    return text if plain else json.dumps(text, ensure_ascii=False)
