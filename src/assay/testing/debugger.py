"""Hands the terminal over to `breakpoint()`."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

_callbacks: list[Callable[[], object]] = []


@contextmanager
def on_breakpoint(clear_screen: Callable[[], object]) -> Iterator[None]:
    """Calls `clear_screen` before a debugger starts, as a spinner would draw over its prompt."""
    _listen()
    _callbacks.append(clear_screen)
    try:
        yield
    finally:
        _callbacks.remove(clear_screen)


@cache
def _listen() -> None:
    # A `sys.breakpointhook` of ours would be the frame that the debugger stops in.
    sys.addaudithook(_on_event)


def _on_event(event: str, arguments: Any) -> None:
    if event == "builtins.breakpoint":
        for clear_screen in _callbacks:
            clear_screen()
