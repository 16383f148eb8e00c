"""Lists the source files of a project's pipeline."""

from glob import glob
from pathlib import Path

from assay.errors import UsageError
from assay.project.notebooks import cells_of
from assay.project.project import Project

DEFAULTS = ("pipeline.py", "pipeline.sql", "pipeline.ipynb", "pipeline")
SUFFIXES = (".py", ".sql", ".ipynb")


def source_files(project: Project) -> list[Path]:
    """In the order of the `libraries` setting, and by name within a folder."""
    if project.platform.ambiguity:
        raise project.platform.ambiguity
    named = project.settings.libraries
    files: list[Path] = []
    for pattern in named or DEFAULTS:
        found = _matches(project.root, pattern)
        # A notebook is named without its extension.
        if named and not found:
            found = [file for end in SUFFIXES for file in _matches(project.root, pattern + end)]
        if named and not found:
            raise UsageError(f"The library `{pattern}` holds no source file in {project.root}.")
        files += found
    if not files:
        raise UsageError(
            f"{project.root} has no pipeline.py, pipeline.sql or pipeline/ folder.",
            hint="Name your source files under `libraries` in assay.yml.",
        )
    return list(dict.fromkeys(files))


def skip_warnings(project: Project) -> list[str]:
    """A warning for each setting and notebook cell that Assay ignores."""
    cells = [cell for file in source_files(project) for cell in cells_of(file) if cell.warning]
    places = [str(cell.place).removeprefix(f"{project.root}/") for cell in cells]
    skipped = [f"{place}: {cell.warning}" for place, cell in zip(places, cells, strict=True)]
    return [*project.platform.notes, *skipped]


def _matches(root: Path, pattern: str) -> list[Path]:
    names = [pattern] if (root / pattern).exists() else glob(pattern, root_dir=root, recursive=True)  # noqa: PTH207
    files: list[Path] = []
    for path in sorted(root / name for name in names):
        inside = sorted(path.rglob("*")) if path.is_dir() else [path]
        files += [
            file.resolve()
            for file in inside
            if file.suffix.lower() in SUFFIXES
            and file.is_file()
            and not any(part.startswith(".") for part in file.relative_to(path).parts)
        ]
    return files
