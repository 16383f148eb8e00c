"""Splits a source file into the cells to run: a plain file, an exported notebook, or a .ipynb."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from assay.errors import CodeError, Place

_HEADER = re.compile(r"\s*(#|--) Databricks notebook source\s")
_FABRIC_HEADER = re.compile(r"\s*(#|--) Fabric notebook source\s")
_MAGIC = re.compile(r"\s*(?:%%?(\w+)|(!))")
_LANGUAGES = {"pyspark": "python", "py": "python", "sparksql": "sql"}
_RUNNABLE = ("python", "sql")


@dataclass(frozen=True)
class Cell:
    language: str
    """`python` or `sql`, or else the magic command that it starts with."""
    text: str
    place: Place
    """Its first line. In a .ipynb file, lines count from the start of each cell."""
    skipped: bool = False
    """A pipeline does not run it. A script does, if it can."""
    parameters: bool = False
    """Its variables are defaults, which the caller's values replace."""

    @property
    def warning(self) -> str | None:
        if not self.skipped or self.language.startswith("md"):
            return None
        if self.language == "pip":
            return "This %pip cell is skipped. Install its packages beside Assay."
        return f"This %{self.language} cell is skipped, as pipelines skip magic cells."


def cells_of(file: Path) -> list[Cell]:
    try:
        text = file.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object[: error.start].count(b"\n") + 1
        raise CodeError("The file is not UTF-8 text.", place=Place(str(file), line)) from None
    if file.suffix.lower() == ".ipynb":
        return _jupyter_cells(file, text)
    language = "sql" if file.suffix.lower() == ".sql" else "python"
    if _HEADER.match(text):
        return list(_exported_cells(file, text, language))
    if _FABRIC_HEADER.match(text):
        return list(_fabric_cells(file, text, language))
    return [Cell(language, text, Place(str(file), 1))]


def _exported_cells(file: Path, text: str, language: str) -> Iterator[Cell]:
    comment, line = "--" if language == "sql" else "#", 1
    for part in re.split(rf"^{comment} COMMAND -+[ \t]*$", text, flags=re.MULTILINE):
        body = re.sub(rf"(?m)^{comment} (Databricks notebook source|DBTITLE \d.*)", "", part)
        yield _cell(language, _uncommented(body, comment), Place(str(file), line))
        line += part.count("\n")


def _fabric_cells(file: Path, text: str, language: str) -> Iterator[Cell]:
    comment = "--" if language == "sql" else "#"
    before, *parts = re.split(rf"(?m)^{comment} ([A-Z ]+) \*{{4,}}[ \t]*$", text)
    line = 1 + before.count("\n")
    for title, body in zip(parts[::2], parts[1::2], strict=True):
        if title.endswith("CELL"):
            cell = _cell(language, _uncommented(body, comment), Place(str(file), line))
            yield replace(cell, parameters=title.startswith("PARAMETERS"))
        line += body.count("\n")


def _uncommented(body: str, comment: str) -> str:
    bare = re.sub(rf"(?m)^{comment} MAGIC ?", "", body)
    return bare if body.lstrip().startswith(f"{comment} MAGIC") and _MAGIC.match(bare) else body


def _jupyter_cells(file: Path, text: str) -> list[Cell]:
    try:
        notebook = json.loads(text)
        about = notebook.get("metadata", {})
        language = (
            about.get("application/vnd.databricks.v1+notebook", {}).get("language")
            or about.get("language_info", {}).get("name")
            or "python"
        )
        return [
            replace(
                _cell(language.lower(), "".join(cell["source"]), Place(f"{file}:cell {number}", 1)),
                parameters="parameters" in cell.get("metadata", {}).get("tags", ()),
            )
            for number, cell in enumerate(notebook["cells"], 1)
            if cell["cell_type"] == "code"
        ]
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        message = f"This is not a Jupyter notebook: {error}"
        raise CodeError(message, place=Place(str(file), 1)) from None


def _cell(language: str, text: str, place: Place) -> Cell:
    language = _LANGUAGES.get(language, language)
    if language not in _RUNNABLE:
        raise CodeError(f"A notebook must be in Python or SQL, not {language}.", place=place)
    magic = _MAGIC.match(text)
    if magic is None:
        return Cell(language, text, place)
    place = Place(place.file, place.line + magic[0].count("\n"))
    command = (magic[1] or "sh").lower()
    command = _LANGUAGES.get(command, command)
    # Naming the notebook's own language changes nothing.
    return Cell(command, text[magic.end() :].lstrip(" "), place, skipped=command != language)
