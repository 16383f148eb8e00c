"""The decorators of expectations and `assay.unique`. They may be above or below `table`."""

from collections.abc import Callable, Mapping
from functools import wraps
from typing import Any

from pyspark.sql import Column

from assay.engine.session.call_sites import caller
from assay.errors import CodeError, UnsupportedError
from assay.logical.dataframes import expression_of
from assay.pipeline.load import registry
from assay.pipeline.records import Action, Expectation, Unique

Function = Callable[..., Any]
Decorator = Callable[[Function], Function]
Conditions = Mapping[str, str | Column]

# Attributes, so that they pass through the user's own decorators that use functools.wraps.
_CHECKS = "_assay_checks"
_DECLARES = "_assay_declares"


def expect(name: str, inv: str | Column) -> Decorator:
    """Count the rows that break the expectation, and keep them."""
    return expect_all({name: inv})


def expect_or_drop(name: str, inv: str | Column) -> Decorator:
    """Move the rows that break the expectation to the quarantine."""
    return expect_all_or_drop({name: inv})


def expect_or_fail(name: str, inv: str | Column) -> Decorator:
    """Stop the update if a row breaks the expectation."""
    return expect_all_or_fail({name: inv})


def expect_all(expectations: Conditions) -> Decorator:
    return _decorator(expectations_of(expectations, "warn"))


def expect_all_or_drop(expectations: Conditions) -> Decorator:
    return _decorator(expectations_of(expectations, "drop"))


def expect_all_or_fail(expectations: Conditions) -> Decorator:
    return _decorator(expectations_of(expectations, "fail"))


def unique(*keys: str, latest_by: str | None = None) -> Decorator:
    """Keep one row per key, among the rows that pass the expectations and across all updates.

    It is the latest by the column `latest_by`, or else the first to arrive.
    """
    if not keys or not all(isinstance(name, str) for name in (*keys, latest_by or "")):
        raise CodeError('`assay.unique` takes column names, as in unique("id", latest_by="at").')
    return _decorator((Unique(keys, latest_by, caller()),))


def expectations_of(expectations: Conditions, action: Action) -> tuple[Expectation, ...]:
    if not isinstance(expectations, Mapping):
        raise CodeError("Expectations are given as a dict of names and conditions.")
    found = []
    for name, given in expectations.items():
        if not isinstance(name, str) or not isinstance(given, str | Column):
            raise CodeError(f"The expectation {name!r} needs a name, and SQL text or a Column.")
        session = registry.active().session
        condition = given if isinstance(given, str) else expression_of(given, session)
        found.append(Expectation(name, condition, action, caller()))
    return tuple(found)


def expectations_on(function: Function) -> tuple[Expectation | Unique, ...]:
    return getattr(function, _CHECKS, ())


def declared(function: Function, dataset: str | None) -> Function:
    """What a declaring decorator returns. `dataset` is None for a flow."""
    return _wrapped(function, {_DECLARES: dataset, _CHECKS: ()})


def refuse_on_flow(checks: tuple[Expectation | Unique, ...]) -> None:
    if checks:
        raise UnsupportedError(
            "A flow takes its expectations from its target table.",
            hint="Pass them to create_streaming_table as expect_all, expect_all_or_drop or "
            "expect_all_or_fail.",
            place=checks[0].place,
        )


def _decorator(checks: tuple[Expectation | Unique, ...]) -> Decorator:
    def decorate(function: Function) -> Function:
        if not hasattr(function, _DECLARES):
            return _wrapped(function, {_CHECKS: checks + expectations_on(function)})
        if (dataset := getattr(function, _DECLARES)) is None:
            refuse_on_flow(checks)
        registry.active().add_expectations(dataset, checks)
        return function

    return decorate


def _wrapped(function: Function, attributes: dict[str, Any]) -> Function:
    """One function may serve several datasets, so the function itself is never changed."""

    @wraps(function)
    def wrapper(*args: Any, **kwargs: Any) -> Any:
        return function(*args, **kwargs)

    vars(wrapper).update(attributes)
    return wrapper
