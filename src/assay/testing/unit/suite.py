"""Runs YAML cases on one engine, loading the pipeline once for each configuration."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import groupby

from assay.errors import AssayError
from assay.project.project import Project
from assay.testing.unit.cases import Case, run_case
from assay.testing.unit.loaded_pipeline import open_rig
from assay.testing.unit.pipeline_test import Trial


@dataclass(frozen=True)
class Verdict:
    case: Case
    failure: str
    """Empty if it passed."""


def run_cases(project: Project, cases: Sequence[Case]) -> Iterator[Verdict]:
    for configuration, alike in groupby(cases, lambda case: case.configuration):
        with open_rig(_configured(project, configuration)) as rig:
            for case in alike:
                yield Verdict(case, _failure(case, Trial(rig)))


def _configured(project: Project, configuration: Mapping[str, str]) -> Project:
    merged = {**project.settings.configuration, **configuration}
    return replace(project, settings=project.settings.model_copy(update={"configuration": merged}))


def _failure(case: Case, trial: Trial) -> str:
    try:
        run_case(case, trial)
    except (AssertionError, AssayError) as error:
        return str(error)
    return ""
