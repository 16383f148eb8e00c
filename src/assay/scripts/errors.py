"""Errors that a script can catch as it would catch Spark's."""

from collections.abc import Iterator
from contextlib import contextmanager

from pyspark.errors import AnalysisException

from assay.errors import CodeError, UnsupportedError, UsageError
from assay.project.paths import UnmappedPathError


class AnalysisError(CodeError, AnalysisException):
    """Spark would refuse this too."""


@contextmanager
def as_spark_would() -> Iterator[None]:
    """What only Assay refuses must not pass for a missing table or column."""
    try:
        yield
    except (AnalysisError, UnsupportedError, UnmappedPathError):
        raise
    except UsageError as error:
        raise AnalysisError(error.message, hint=error.hint, place=error.place) from error
