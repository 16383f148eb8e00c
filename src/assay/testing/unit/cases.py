"""Reads the YAML cases in a project's tests folder, and runs one."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import yaml

from assay.errors import Place, UpdateError, UsageError, located, nearest
from assay.testing.unit.values import YamlScalar, plain

if TYPE_CHECKING:
    from assay.testing.unit.pipeline_test import PipelineTest

FOLDER = "tests"

_STEP_KEYS = ("now", "given", "run", "expect", "fails")
_CASE_KEYS = (*_STEP_KEYS, "updates", "configuration")
_GIVEN_KEYS = ("rows", "columns", "replace")
_TAG = "tag:yaml.org,2002:"


@dataclass(frozen=True)
class CaseStep:
    """One update."""

    given: Mapping[str, Mapping[str, Any]]
    now: str | None
    run: Sequence[str]
    expect: Mapping[str, Sequence[Any]]
    fails: str | None


@dataclass(frozen=True)
class Case:
    name: str
    place: Place
    configuration: Mapping[str, str]
    steps: Sequence[CaseStep]


class _Loader(yaml.CSafeLoader):
    def scalar(self, node: Any) -> YamlScalar:
        return YamlScalar(node.value, yaml.SafeLoader.yaml_constructors[node.tag](self, node))

    def construct_mapping(self, node: Any, deep: bool = False) -> Any:
        """YAML would let the second of two equal keys win, and a test would vanish."""
        keys = [key for key, _ in node.value if key.tag != f"{_TAG}merge"]
        seen = set()
        for key in keys:
            if not isinstance(key, yaml.ScalarNode) or key.value in seen:
                problem = "a key must be a name, and must not repeat"
                raise yaml.MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
            seen.add(key.value)
            key.tag = f"{_TAG}str"
        return super().construct_mapping(node, deep)


for _kind in ("int", "float", "bool", "timestamp"):
    _Loader.add_constructor(_TAG + _kind, _Loader.scalar)


def files_in(paths: Sequence[Path]) -> list[Path]:
    for path in paths:
        if not path.exists():
            raise UsageError(f"There is no {path}.", hint=f"Tests are YAML files in {FOLDER}/.")
    found = (sorted(p.rglob("*.y*ml")) if p.is_dir() else [p] for p in paths)
    return [file for files in found for file in files]


def cases_in(file: Path) -> Iterator[Case]:
    loader = _Loader(file.read_bytes())
    try:
        root = loader.get_single_node()
        bodies = _mapping(loader.construct_document(root) if root else {}, "The file")
    except (yaml.YAMLError, ValueError) as error:
        mark = getattr(error, "problem_mark", None)
        problem = getattr(error, "problem", error)
        place = Place(str(file), mark.line + 1 if mark else 1)
        raise UsageError(f"This is not valid YAML: {problem}.", place=place) from error
    for key, _ in root.value if root else ():
        place = Place(str(file), key.start_mark.line + 1)
        with located(place):
            yield _case(key.value, place, bodies[key.value])


def run_case(case: Case, test: "PipelineTest") -> None:
    """Raises an AssertionError or an AssayError if it fails."""
    everything = list(dict.fromkeys(n for step in case.steps for n in (*step.run, *step.expect)))
    for number, step in enumerate(case.steps, 1):
        for name, given in step.given.items():
            test.given(name, **given)
        problems = [_stop_problem(step, test, step.run or everything)]
        for name, rows in step.expect.items():
            try:
                test.expect(name, rows)
            except AssertionError as error:
                problems.append(str(error))
        if any(problems):
            where = f"After update {number}:\n" * (len(case.steps) > 1)
            raise AssertionError(where + "\n".join(filter(None, problems)))
    test.check_all_read()


def _stop_problem(step: CaseStep, test: "PipelineTest", tables: Sequence[str]) -> str:
    try:
        test.run(*tables, now=step.now)
    except UpdateError as error:
        if step.fails is None or step.fails not in error.message:
            raise
        return ""
    return f"The update did not fail with `{step.fails}`." if step.fails else ""


def _case(name: str, place: Place, body: Any) -> Case:
    case = _mapping(body, f"The test `{name}`", _CASE_KEYS)
    if "updates" in case and (beside := [key for key in _STEP_KEYS if key in case]):
        raise UsageError(f"`{beside[0]}` belongs in one of the `updates`.")
    listed = case.get("updates", [{key: case[key] for key in _STEP_KEYS if key in case}])
    steps = [_step(_mapping(one, "An update", _STEP_KEYS)) for one in _list(listed, "`updates`")]
    if not any(step.expect or step.fails for step in steps):
        raise UsageError(f"The test `{name}` checks nothing.", hint="Add `expect` or `fails`.")
    settings = _mapping(case.get("configuration", {}), "`configuration`")
    return Case(name, place, {key: _text(value) for key, value in settings.items()}, steps)


def _step(step: Mapping[str, Any]) -> CaseStep:
    run, expect = step.get("run", []), _mapping(step.get("expect", {}), "`expect`")
    return CaseStep(
        given={k: _given(k, v) for k, v in _mapping(step.get("given", {}), "`given`").items()},
        now=_text(step["now"]) if "now" in step else None,
        run=list(map(_text, run if isinstance(run, list) else [run])),
        expect={name: _rows(rows, name) for name, rows in expect.items()},
        fails=_text(step["fails"]) if "fails" in step else None,
    )


def _given(name: str, value: Any) -> dict[str, Any]:
    if isinstance(value, str | bytes):
        return {"rows": value}
    given = (
        _mapping(value, f"`{name}`", _GIVEN_KEYS) if isinstance(value, dict) else {"rows": value}
    )
    return {
        "rows": _rows(given.get("rows", []), name),
        "columns": _text(given["columns"]) if "columns" in given else None,
        "replace": plain(given.get("replace")) is True,
    }


def _rows(value: Any, name: str) -> list[Any]:
    return [_mapping(row, f"A row of `{name}`") for row in _list(value, f"`{name}`")]


def _mapping(value: Any, what: str, keys: Sequence[str] = ()) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise UsageError(f"{what} must hold keys and values.")
    for key in value if keys else ():
        if key not in keys:
            raise UsageError(f"Unknown key `{key}`.", hint=nearest(key, keys))
    return value


def _list(value: Any, what: str) -> list[Any]:
    if not isinstance(value, list):
        raise UsageError(f"{what} must be a list.", hint="Write [] for an empty one.")
    return value


def _text(value: Any) -> str:
    if not isinstance(value, YamlScalar | str) or not value:
        raise UsageError(f"Expected text, but found `{plain(value)}`.")
    return value.text if isinstance(value, YamlScalar) else value
