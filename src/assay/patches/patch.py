"""The one way to replace members of a library, and to put them back."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pkgutil import resolve_name
from typing import Any

ABSENT = object()
"""As a replacement, it removes the member."""


class Patch:
    def __init__(self, owner: str, members: str, *, reason: str) -> None:
        """`owner` is `module` or `module:Class`. It is imported when the patch is applied."""
        self.owner, self.members, self.reason = owner, members.split(), reason

    def apply(self, replacements: Mapping[str, Any], instance: object = None) -> None:
        """For the rest of the process. With `instance`, only that one object changes."""
        assert replacements.keys() <= set(self.members), "each patched member must be declared"
        target = self._target(instance)
        for name, member in replacements.items():
            if isinstance(target, dict):
                target.pop(name, None) if member is ABSENT else target.update({name: member})
            elif member is not ABSENT:
                setattr(target, name, member)
            elif name in vars(target):
                delattr(target, name)

    @contextmanager
    def applied(self, replacements: Mapping[str, Any], instance: object = None) -> Iterator[None]:
        target = self._target(instance)
        own = target if isinstance(target, dict) else vars(target)
        before = {name: own.get(name, ABSENT) for name in replacements}
        self.apply(replacements, target)
        try:
            yield
        finally:
            self.apply(before, target)

    def _target(self, instance: object) -> Any:
        return resolve_name(self.owner) if instance is None else instance
