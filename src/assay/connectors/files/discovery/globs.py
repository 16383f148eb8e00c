"""Hadoop's globs, as Spark and Auto Loader match them."""

import re
from collections.abc import Callable
from fnmatch import translate

_WILDCARD = re.compile(r"[*?\[{]")
_TOKEN = re.compile(r"\\.|\[[^\]]+\]|.", re.DOTALL)


def is_glob(text: str) -> bool:
    return _WILDCARD.search(text) is not None


def choices(glob: str) -> list[str]:
    """The globs that `{a,b}` stands for."""
    tokens = _TOKEN.findall(glob)
    cuts: list[int] = []
    for place, token in enumerate(tokens):
        if token == "{":
            cuts = [place]
        elif token == "," and cuts:
            cuts.append(place)
        elif token == "}" and cuts:
            before, after = tokens[: cuts[0]], tokens[place + 1 :]
            spans = zip(cuts, [*cuts[1:], place], strict=True)
            each = ("".join(before + tokens[start + 1 : end] + after) for start, end in spans)
            return [whole for one in each for whole in choices(one)]
    return [glob]


def matcher(glob: str) -> Callable[[str], object]:
    """Tests a whole name or path. Only `*` matches a slash."""
    patterns = ("".join(map(_for_fnmatch, _TOKEN.findall(one))) for one in choices(glob))
    return re.compile("|".join(map(translate, patterns))).match


def before_star(step: str) -> str | None:
    """What precedes the first `*`. None if there is none."""
    tokens = _TOKEN.findall(step)
    return "".join(tokens[: tokens.index("*")]) if "*" in tokens else None


def _for_fnmatch(token: str) -> str:
    if token == "?":
        return "[!/]"
    if len(token) == 2:  # a backslash and what it escapes
        return f"[{token[1]}]" if token[1] in "*?[" else token[1]
    if token.startswith(("[^", "[!")):
        return f"[!{token[2:-1]}/]" if token[-2] != "-" else f"[!/{token[2:-1]}]"
    return "[[]" if token == "[" else token
