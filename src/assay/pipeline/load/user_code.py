"""Turns whatever the user's code raises into a short error at their own line."""

import bdb
import os
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from pathlib import Path

from assay.engine.session.call_sites import is_users
from assay.errors import AssayError, CodeError, Place
from assay.project.redacted_output import redacted_output


@contextmanager
def running_user_code(place: Place | None) -> Iterator[None]:
    try:
        yield
    except AssayError as error:
        error.place = error.place or _last_line(error) or place
        raise
    except SyntaxError as error:
        written = Place(error.filename, error.lineno or 1) if error.filename else place
        raise CodeError(f"SyntaxError: {error.msg}", place=written) from error
    except bdb.BdbQuit:
        raise
    except (Exception, SystemExit) as error:
        message = f"{type(error).__name__}: {error}".strip()
        raise CodeError(message, place=_last_line(error) or place) from error


@contextmanager
def as_if_started_in(folder: Path) -> Iterator[None]:
    """Relative paths start in `folder`. What the code prints goes to stderr, as it is not data."""
    before, uncached = Path.cwd(), sys.dont_write_bytecode
    os.chdir(folder)
    sys.dont_write_bytecode = True  # for a module that the code loads by its file's name
    try:
        with redacted_output(), redirect_stdout(sys.stderr):
            yield
    finally:
        os.chdir(before)
        sys.dont_write_bytecode = uncached


def _last_line(error: BaseException) -> Place | None:
    frames = reversed(traceback.extract_tb(error.__traceback__))
    return next((Place(f.filename, f.lineno or 1) for f in frames if is_users(f.filename)), None)
