"""Copies one of the packaged examples into a new project."""

import runpy
import shutil
from pathlib import Path

from assay.errors import UsageError, nearest

_EXAMPLES = Path(__file__).parents[1] / "examples"
_GENERATOR = "simulate.py"


def write_example(folder: Path, name: str) -> list[Path]:
    """Returns the files that it wrote. It never overwrites a file."""
    known = sorted(path.parent.name for path in _EXAMPLES.glob("*/assay.yml"))
    if name not in known:
        raise UsageError(f"There is no example `{name}`.", hint=nearest(name, known))
    source = _EXAMPLES / name
    files = [
        path.relative_to(source)
        for path in sorted(source.rglob("*"))
        if path.is_file() and "__pycache__" not in path.parts
    ]
    if taken := [file for file in files if (folder / file).exists()]:
        raise UsageError(f"{folder / taken[0]} exists already.", hint="Name a new or empty folder.")
    for file in files:
        (folder / file).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source / file, folder / file)
    if not (folder / ".gitignore").exists():
        (folder / ".gitignore").write_text(".assay/\n__pycache__/\n")
    # An example whose expectations look at the clock needs input that is generated now.
    if (source / _GENERATOR).exists():
        files += runpy.run_path(str(source / _GENERATOR))["first_delivery"](folder)
    return [folder / file for file in files]
