"""Runs audits on the staged tables. Any row that one returns stops the group."""

from assay.engine.engine import Engine
from assay.errors import located
from assay.execution.violations import as_text, describe
from assay.logical import build
from assay.monitoring.events import AuditError
from assay.pipeline.records import Audit
from assay.planner.compiler import Compiler

_SHOWN_ROWS = 10


def run_audit(audit: Audit, compiler: Compiler, engine: Engine) -> None:
    rows, _ = compiler.audit(audit)
    with located(audit.place):
        names = engine.schema(rows).names
        # An audit's columns need not have names of their own.
        numbered = build.renamed(
            build.limit(rows, _SHOWN_ROWS + 1), [f"c{i}" for i in range(len(names))]
        )
        found = engine.collect(as_text(numbered, engine.schema(numbered).names)).to_pylist()
        if not found:
            return
        count = engine.count(rows) if len(found) > _SHOWN_ROWS else len(found)
    lines = [f"  {describe(zip(names, row.values(), strict=True))}" for row in found[:_SHOWN_ROWS]]
    raise AuditError(
        "\n".join([f"The audit `{audit.name}` found {count:,} row{'s' * (count > 1)}:", *lines]),
        hint="Fix the code, or set the input aside with `assay set-aside`, and run again.",
        place=audit.place,
    )
