"""Declares checks on whole tables."""

from typing import Any

from assay.engine.session.call_sites import caller
from assay.errors import CodeError
from assay.pipeline.api.expectations import Function
from assay.pipeline.load import registry
from assay.pipeline.records import Audit


def audit(function: Function | None = None, *, name: str | None = None) -> Any:
    """A query on the staged tables. Any row that it returns stops the update."""
    if function is not None and not callable(function):
        raise CodeError(f"Give the name by keyword, as in name={function!r}.")
    place = caller()

    def decorate(function: Function) -> Function:
        query = registry.active().query(function, place)
        registry.active().add_audit(Audit(name or function.__name__, query, place))
        return function

    return decorate if function is None else decorate(function)
