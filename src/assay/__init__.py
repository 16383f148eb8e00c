"""Assay runs declarative lakehouse pipelines and accounts for every row."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from assay.pipeline.api.audits import audit
    from assay.pipeline.api.expectations import unique
    from assay.pipeline.api.great_expectations import great_expectations
    from assay.pipeline.api.reads import quarantine
    from assay.testing.notebook import session

__all__ = ["audit", "great_expectations", "quarantine", "session", "unique"]

_HOMES = {
    "audit": "assay.pipeline.api.audits",
    "great_expectations": "assay.pipeline.api.great_expectations",
    "quarantine": "assay.pipeline.api.reads",
    "session": "assay.testing.notebook",
    "unique": "assay.pipeline.api.expectations",
}


def __getattr__(name: str) -> Any:
    """Import on first use: PySpark takes a second to load, and `assay --help` should not."""
    if name not in _HOMES:
        raise AttributeError(f"module 'assay' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
