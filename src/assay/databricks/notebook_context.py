"""`dbutils.notebook.entry_point`, by which code asks where its notebook lies and who runs it."""

import getpass
import re
from collections.abc import Callable
from typing import Any

from assay.databricks.unsupported import Refusing

_ENDING = re.compile(r"\.(py|sql|ipynb)(:cell \d+)?$")


def entry_point(file: Callable[[], str]) -> Refusing:
    """`file` gives the notebook that is running."""
    user = getpass.getuser

    def context() -> Refusing:
        return _java(
            "getContext()",
            notebookPath=lambda: _option(_ENDING.sub("", file())),
            userName=lambda: _option(user()),
            tags=lambda: _map({"user": user()}),
        )

    notebook = _java("notebook()", getContext=context)
    tools = _java("getDbutils()", notebook=lambda: notebook)
    return _java("entry_point", getDbutils=lambda: tools)


def _java(name: str, **methods: Callable[..., Any]) -> Refusing:
    made = Refusing(name, f"Here it has {', '.join(f'`{method}`' for method in methods)}.")
    vars(made).update(methods)
    return made


def _option(value: str | None) -> Refusing:
    def or_else(default: Any) -> Any:
        return default if value is None else value

    return _java("Option", get=lambda: value, getOrElse=or_else, isDefined=lambda: bool(value))


def _map(values: dict[str, str]) -> Refusing:
    return _java("tags()", apply=values.__getitem__, get=lambda key: _option(values.get(key)))
