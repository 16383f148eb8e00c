"""Databricks and Fabric mount their storage, so that plain Python and pandas can open its files."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import wraps
from typing import Any

from assay.patches.python import IO_OPEN, OPEN, OS_PATHS
from assay.project.paths import PathMap


@contextmanager
def mounted(paths: PathMap) -> Iterator[None]:
    def here(path: Any) -> Any:
        text = os.fspath(path) if isinstance(path, os.PathLike) else path
        if not isinstance(text, str):
            return path
        return path if (found := paths.for_python(text)) == text else found

    def leading(function: Callable[..., Any], count: int = 1) -> Callable[..., Any]:
        def call(*args: Any, **kwargs: Any) -> Any:
            return function(*map(here, args[:count]), *args[count:], **kwargs)

        return wraps(function)(call)

    in_os = {
        name: leading(getattr(os, name), 2 if name in ("rename", "replace") else 1)
        for name in OS_PATHS.members
        if hasattr(os, name)
    }
    opening = {"open": leading(open)}
    with OPEN.applied(opening), IO_OPEN.applied(opening), OS_PATHS.applied(in_os):
        yield
