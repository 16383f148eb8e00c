"""Reads the lists of signatures."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from importlib.resources import files

_LINE = re.compile(r"(.+?) \((.*)\) -> (\S+)")
_PARAMETER = re.compile(r"(?:(\w+): )?(const )?(.+?)(\?|\.\.\.)?")


@dataclass(frozen=True)
class Parameter:
    name: str
    kinds: tuple[str, ...]
    literals: tuple[str, ...]
    constant: bool
    optional: bool
    repeats: bool


@dataclass(frozen=True)
class Signature:
    family: str
    text: str
    """The parameters, as they are written."""
    parameters: tuple[Parameter, ...]
    result: str

    def for_count(self, count: int) -> Sequence[Parameter] | None:
        """A parameter for each argument, if the signature takes so many."""
        if count < sum(not parameter.optional for parameter in self.parameters):
            return None
        extra = count - len(self.parameters)
        if extra > 0 and not (self.parameters and self.parameters[-1].repeats):
            return None
        return self.parameters[:count] + self.parameters[-1:] * extra


@cache
def signatures() -> Mapping[str, Sequence[Signature]]:
    """By the names of their functions."""
    found: dict[str, list[Signature]] = {}
    for file in sorted(files(__package__).iterdir(), key=lambda it: it.name):
        family, _, ending = file.name.partition(".")
        lines = file.read_text("utf-8").splitlines() if ending == "txt" else []
        for line in filter(None, (it for it in lines if not it.startswith("#"))):
            names, text, result = _groups(_LINE, line)
            parameters = tuple(map(_parameter, filter(None, text.split(", "))))
            for name in names.split():
                found.setdefault(name, []).append(Signature(family, text, parameters, result))
    return found


@cache
def _parameter(text: str) -> Parameter:
    name, constant, choices, mark = _groups(_PARAMETER, text)
    return Parameter(
        name=name,
        kinds=tuple(it for it in choices.split("|") if not it.startswith("'")),
        literals=tuple(it[1:-1] for it in choices.split("|") if it.startswith("'")),
        constant=bool(constant),
        optional=bool(mark),
        repeats=mark == "...",
    )


def _groups(pattern: re.Pattern[str], text: str) -> tuple[str, ...]:
    found = pattern.fullmatch(text)
    assert found, f"not a signature: {text}"
    return found.groups("")
