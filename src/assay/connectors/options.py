"""The options of a read as the user gave them, with checks of their values."""

from collections.abc import Mapping, Sequence

from assay.errors import CodeError, nearest


class GivenOptions:
    """Names are looked up in any letter case."""

    def __init__(self, options: Mapping[str, str]) -> None:
        self._values = {key.lower(): value for key, value in options.items()}

    def text(self, name: str) -> str | None:
        return self._values.get(name.lower())

    def maybe(self, name: str) -> bool | None:
        word = self.choice(name, ("true", "false"))
        return None if word is None else word == "true"

    def flag(self, name: str, default: bool = False) -> bool:
        value = self.maybe(name)
        return default if value is None else value

    def choice(self, name: str, choices: Sequence[str]) -> str | None:
        value = self.text(name)
        if value is None:
            return None
        for choice in choices:
            if choice.lower() == value.strip().lower():
                return choice
        either = f"It must be {' or '.join(choices)}."
        hint = either if len(choices) == 2 else nearest(value, choices)
        raise CodeError(f"The option `{name}` cannot be `{value}`.", hint=hint)


def known_options(
    given: Mapping[str, str], known: Sequence[str], owner: str, prefix: str = ""
) -> dict[str, str]:
    """By names in lower case. Those that start with `prefix` are for a client library to check."""
    for key in given:
        is_clients = prefix and key.lower().startswith(prefix)
        if not is_clients and key.lower() not in map(str.lower, known):
            more = f" The client's settings start with `{prefix}`." if prefix else ""
            raise CodeError(f"{owner} has no option `{key}`.", hint=nearest(key, known) + more)
    return {key.lower(): value for key, value in given.items()}
