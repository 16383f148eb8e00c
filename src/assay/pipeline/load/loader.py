"""Runs a project's source files, and gives the pipeline that they declare."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from hashlib import sha256
from pathlib import Path
from typing import Any

from assay.databricks.modules import platform_globals, platform_modules
from assay.databricks.mounts import mounted
from assay.engine.session.user_session import UserSession
from assay.errors import AssayError, CodeError
from assay.pipeline.api.modules import pipeline_modules
from assay.pipeline.load.imports import Imports
from assay.pipeline.load.registry import ACTIVE, Registry
from assay.pipeline.load.sql_files import SqlFile
from assay.pipeline.load.unmapped_paths import unmapped_in
from assay.pipeline.records import Pipeline
from assay.project.notebooks import Cell, cells_of
from assay.project.project import Project
from assay.project.secrets import redact_error
from assay.project.source_files import source_files
from assay.project.unmapped import UnmappedError, combined


@contextmanager
def load_pipeline(project: Project, session: UserSession) -> Iterator[Pipeline]:
    """Query functions can be called until the context ends."""
    files = source_files(project)
    imports = Imports([*filter(None, [project.platform.root_path]), project.root], project.path_map)
    registry = Registry(session, project, imports)
    given = platform_globals(project, session)
    token = ACTIVE.set(registry)
    try:
        with (
            pipeline_modules(platform_modules(given)),
            mounted(project.path_map),
            imports.allowed(),
            session.active(),
        ):
            pipeline = _declared(files, registry, given)
            if registry.unmapped:
                raise _all_unmapped(registry.unmapped, pipeline, session)
            try:
                yield pipeline
            except UnmappedError as first:
                raise _all_unmapped([first], pipeline, session) from None
    except AssayError as error:
        redact_error(error)
        raise
    finally:
        ACTIVE.reset(token)


def _declared(files: Sequence[Path], registry: Registry, given: dict[str, Any]) -> Pipeline:
    cells = {file: [cell for cell in cells_of(file) if not cell.skipped] for file in files}
    # Python goes first, as SQL may use the settings that it makes.
    for file in sorted(files, key=lambda file: any(c.language == "sql" for c in cells[file])):
        scope = {"__name__": "__main__", "__file__": str(file), **given}
        sql_file = SqlFile(registry)
        with registry.loading(file):
            for cell in cells[file]:
                if cell.language == "sql":
                    sql_file.run(cell)
                else:
                    _run_python(cell, scope)
    datasets = registry.freeze()
    if not datasets:
        raise CodeError(f"No dataset is declared in {', '.join(file.name for file in files)}.")
    every = [cell for file in files for cell in cells[file]]
    helpers = registry.imports.reachable(c.text for c in every if c.language == "python")
    code = [*(cell.text.encode() for cell in every), *map(Path.read_bytes, sorted(helpers))]
    return Pipeline(datasets, sha256(b"".join(code)).hexdigest(), tuple(registry.audits.values()))


def _run_python(cell: Cell, scope: dict[str, Any]) -> None:
    source = "\n" * (cell.place.line - 1) + cell.text
    exec(compile(source, cell.place.file, "exec", dont_inherit=True), scope)


def _all_unmapped(
    known: Sequence[UnmappedError], pipeline: Pipeline, session: UserSession
) -> UnmappedError:
    """Planning stops at the first name that is not mapped. This adds the others."""
    # Before planning has begun, the catalog does not know the pipeline's own datasets.
    found = unmapped_in(pipeline, session)
    return combined([*known, *(e for e in found if not pipeline.datasets.keys() & e.tables)])
