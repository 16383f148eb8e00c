"""Looks into Python's objects: what they wrap, and whether they are the project's own."""

import sys
from collections.abc import Iterator
from functools import cached_property
from types import FunctionType, MethodType, ModuleType
from typing import Any

from assay.engine.session.call_sites import is_users


def wrapped(value: Any) -> list[object]:
    """The functions that a method, a property or a cache wraps."""
    if isinstance(value, MethodType):
        return [value.__func__, value.__self__]
    if isinstance(value, staticmethod | classmethod):
        return [value.__func__]
    if isinstance(value, property):
        return [value.fget, value.fset]
    if isinstance(value, cached_property):
        return [value.func]
    return [value.__wrapped__] if type(value).__name__ == "_lru_cache_wrapper" else []


def closure(function: FunctionType) -> Iterator[object]:
    for cell in function.__closure__ or ():
        try:
            yield cell.cell_contents
        except ValueError:  # it has no value yet
            yield None


def is_users_function(value: object) -> bool:
    return isinstance(value, FunctionType) and is_users(value.__code__.co_filename)


def is_from_library(value: type | FunctionType) -> bool:
    """Pipeline files run as `__main__`. A function that a library makes for its caller is not."""
    home = None if value.__module__ == "__main__" else sys.modules.get(value.__module__ or "")
    if home is None or is_users_module(home):
        return False
    return isinstance(value, type) or getattr(home, value.__name__, None) is value


def is_users_module(module: ModuleType) -> bool:
    """One that is compiled to machine code cannot be followed, and so counts as a library."""
    file = vars(module).get("__file__")
    if file:
        return is_users(file) and file.endswith(".py")
    return any(is_users(f"{folder}/") for folder in vars(module).get("__path__", ()))


def is_unnamed_submodule(package: ModuleType, name: str, named: set[str]) -> bool:
    """It is among the package's names only if some other code happens to have imported it."""
    member = vars(package)[name]
    inside = isinstance(member, ModuleType) and member.__name__ == f"{package.__name__}.{name}"
    return inside and name not in named
