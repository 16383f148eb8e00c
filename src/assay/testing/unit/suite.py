"""Runs YAML cases on one engine, loading the pipeline once for each configuration."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from assay.errors import AssayError
from assay.project.project import Project
from assay.testing.unit.cases import Case, run_case
from assay.testing.unit.loaded_pipeline import load_for_tests
from assay.testing.unit.pipeline_test import PipelineTest


def run_cases(project: Project, cases: Sequence[Case]) -> Iterator[tuple[Case, str]]:
    """Gives each case with its failure, which is empty if it passed."""
    for configuration, alike in groupby(cases, lambda case: case.configuration):
        merged = {**project.settings.configuration, **configuration}
        with load_for_tests(project.with_settings(configuration=merged)) as loaded_pipeline:
            for case in alike:
                yield case, _failure(case, PipelineTest(loaded_pipeline))


def _failure(case: Case, test: PipelineTest) -> str:
    try:
        run_case(case, test)
    except (AssertionError, AssayError) as error:
        return str(error)
    return ""
