"""Databricks and Fabric mount their storage, so that plain Python and pandas can open its files."""

import builtins
import io
import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import wraps
from typing import Any

from assay.engine.session.call_sites import with_members
from assay.project.paths import PathMap

_BY_PATH = (
    *("stat", "lstat", "access", "listdir", "scandir", "mkdir", "makedirs", "rmdir", "remove"),
    *("unlink", "chmod", "utime", "listxattr", "getxattr", "setxattr"),
)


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

    in_os = {name: leading(getattr(os, name)) for name in _BY_PATH if hasattr(os, name)}
    in_os |= {name: leading(getattr(os, name), 2) for name in ("rename", "replace")}
    with ExitStack() as stack:
        for home, members in (
            (builtins, {"open": leading(open)}),
            (io, {"open": leading(open)}),
            (os, in_os),
        ):
            stack.enter_context(with_members(home, members))
        yield
