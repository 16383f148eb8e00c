"""Stands in for what only the platform has."""

from typing import Any

from assay.engine.session.catalog import MissingCallError


class Refusing:
    """Stands in for a Databricks object. Using a member that it lacks raises a clear error."""

    def __init__(self, name: str, hint: str = "") -> None:
        self._name, self._hint = name, hint

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        raise MissingCallError(f"`{self._name}.{name}` is not supported.", hint=self._hint)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        raise MissingCallError(f"`{self._name}` is not supported.", hint=self._hint)
