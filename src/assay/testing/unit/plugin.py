"""The pytest fixtures. pytest imports this wherever Assay is installed, so it loads nothing."""

import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from assay.testing.unit.loaded_pipeline import LoadedPipeline
    from assay.testing.unit.pipeline_test import PipelineTest


@pytest.fixture(scope="module")
def assay_configuration() -> Mapping[str, str]:
    """Override it to add to the project's `configuration`."""
    return {}


@pytest.fixture(scope="module")
def assay_project(request: pytest.FixtureRequest) -> Path:
    """The folder of the project that the test's file lies in. Override it to name another."""
    from assay.project.project import open_project

    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(request.path.parent)
        return open_project().root


@pytest.fixture
def assay_pipeline(_assay_pipeline: "LoadedPipeline") -> "PipelineTest":
    """The project's pipeline, on an empty scratch lake: `given`, `run`, `expect` and `rows`."""
    from assay.testing.unit.pipeline_test import PipelineTest

    return PipelineTest(_assay_pipeline)


@pytest.fixture(scope="module")
def _assay_pipeline(
    assay_project: Path, assay_configuration: Mapping[str, str]
) -> Iterator["LoadedPipeline"]:
    """`dlt` and the active session are Assay's until the module's last test has ended."""
    from assay.project.project import Overrides, open_project
    from assay.testing.unit.loaded_pipeline import load_for_tests

    project = open_project(Path(assay_project), Overrides(conf=assay_configuration))
    with _in_utc(), load_for_tests(project) as loaded_pipeline:
        yield loaded_pipeline


@contextmanager
def _in_utc() -> Iterator[None]:
    """As under `assay run`. PySpark takes a time without a zone to be in the machine's."""
    try:
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("TZ", "UTC")
            time.tzset()
            yield
    finally:
        time.tzset()
