"""What a test has in the place of real sources. Every path leads into a scratch folder."""

import os
import shutil
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from fnmatch import fnmatchcase
from hashlib import sha256
from pathlib import Path

import pyarrow.parquet as pq
from pyspark.sql import types as T

from assay.connectors.contract import NoInputError, Request
from assay.connectors.files.connector import FILES
from assay.connectors.files.options.read_options import Options
from assay.connectors.files.schema.columns import struct_of
from assay.connectors.registry import connector_for
from assay.errors import UsageError
from assay.project.paths import PathMap, plain_path
from assay.project.project import Project
from assay.testing.unit.values import Row, as_arrow, inferred, names_in

_SETTLED_SECONDS = 3600


class _ScratchPaths(PathMap):
    def mapped(self, spelt: str) -> str:
        steps = plain_path(spelt).split("/")
        return str(self.root.joinpath(*("_" if step == ".." else step for step in steps)))


@dataclass(frozen=True)
class IsolatedProject(Project):
    """The project's code and settings, with none of its data."""

    files: Path = Path()

    @property
    def path_map(self) -> PathMap:
        return _ScratchPaths(self.files, {})


@dataclass
class GivenInput:
    """The rows that a test has given for one table or source."""

    columns: T.StructType | None = None
    batches: list[Sequence[Row]] = field(default_factory=list)
    first: int = 0
    """The batches before this one were replaced."""

    _fields: dict[tuple[object, int, str], T.StructField] = field(default_factory=dict)

    def with_first_types(self, schema: T.StructType, reader: object = None) -> T.StructType:
        """A column keeps the type that it first had, until the rows are replaced."""
        fields = self._fields
        return T.StructType([fields.setdefault((reader, self.first, f.name), f) for f in schema])

    @property
    def rows(self) -> list[Row]:
        return [row for batch in self.batches for row in batch]


class MockSources:
    """A given file goes through the real reader. Given rows are what the reader would yield."""

    def __init__(self, project: IsolatedProject) -> None:
        self._folder, self._paths = project.files, project.path_map
        self._outside = {place: f"`{name}`" for name, place in project.settings.tables.items()}
        self.given_inputs: dict[str, GivenInput] = {}
        self.files: set[str] = set()
        self.used: set[str] = set()
        self.asked: set[str] = set()
        """The paths that the code has read."""
        self._written = 0

    def clear(self) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)
        self.given_inputs, self.files, self.used, self._written = {}, set(), set(), 0

    def put_file(self, path: str, content: bytes, now: datetime) -> None:
        self.files.add(path)
        file = self._ready(path)
        file.write_bytes(content)
        self._date(file, now)

    def request_for(self, request: Request, now: datetime, zone: str) -> Request:
        named = [name for name in self.given_inputs if _reads(request, name)]
        files = [name for name in self.files if _reads(request, name)]
        self.used.update(named, files)
        self.asked.update(request.paths)
        if len(named) + bool(files) > 1:
            raise UsageError(f"{request} is given twice: as {named[0]}, {[*named, *files][1]}.")
        if files and connector_for(request.format) is not FILES:
            raise UsageError(f"{request} is not read from files.", hint="Give rows for it.")
        if files:
            return request
        given_input = self.given_inputs[named[0]] if named else GivenInput()
        schema = given_input.with_first_types(self.schema_of(request, given_input), request)
        if not schema:
            wanted = self._outside.get(str(request), request)
            raise NoInputError(
                f"The test gives nothing for {wanted}, so its columns are not known.",
                hint="Give input for it, or rows for a table that follows it.",
            )
        folder = f"/given/{sha256(repr(request).encode()).hexdigest()[:8]}"
        for number, rows in enumerate(given_input.batches, 1):
            file = self._ready(f"{folder}/{number}.parquet")
            if number <= given_input.first:
                file.unlink(missing_ok=True)
            elif not file.exists():
                pq.write_table(as_arrow(rows, schema, zone, str(request)), file)
                self._date(file, now)
        return self.in_folder(folder, schema, streaming=request.streaming)

    def in_folder(self, folder: str, schema: T.StructType, *, streaming: bool) -> Request:
        Path(self._paths.locate(folder)).mkdir(parents=True, exist_ok=True)
        return Request("parquet", (folder,), (), schema.json(), streaming)

    def schema_of(self, request: Request, given_input: GivenInput) -> T.StructType:
        """The columns that the read would find in such rows."""
        if given_input.columns:
            return given_input.columns
        connector = connector_for(request.format)
        if fixed := connector.fixed_schema(request):
            return fixed
        options = self._options(request) if connector is FILES else None
        schema = options.schema if options else None
        if schema is None and options:
            schema = struct_of(dict(options.format.fixed_columns))
        rows = given_input.rows
        fields = list(schema or [_field(name, rows, options) for name in names_in(rows)])
        rescue = options.rescue_column if options else None
        if fields and rescue and rescue not in (one.name for one in fields):
            fields.append(T.StructField(rescue, T.StringType()))
        return T.StructType(fields)

    def _options(self, request: Request) -> Options | None:
        """None where only the names of real files would tell the format."""
        try:
            return FILES.open(request, self._paths, "UTC", None).options
        except UsageError:
            if request.format.lower() != "read_files" or "format" in dict(request.options):
                raise
            return None

    def _ready(self, path: str) -> Path:
        file = Path(self._paths.locate(path))
        file.parent.mkdir(parents=True, exist_ok=True)
        return file

    def _date(self, file: Path, now: datetime) -> None:
        """Files arrive in the order in which they are given, and none is still being written."""
        self._written += 1
        os.utime(file, (now.timestamp() - _SETTLED_SECONDS + self._written,) * 2)


def _reads(request: Request, name: str) -> bool:
    """A name is the read's path, lies below it, or matches its pattern."""
    given = plain_path(name).rstrip("/")
    paths = [plain_path(path).rstrip("/") for path in request.paths]
    return any(
        given == path or fnmatchcase(given, path) or fnmatchcase(given, f"{path}/*")
        for path in paths
    )


def _field(name: str, rows: Sequence[Row], options: Options | None) -> T.StructField:
    kind = inferred(rows, name)
    if options is None or options.format.states_types:
        return T.StructField(name, kind)
    kind = options.format.inferred_as(kind) if options.infer_types else T.StringType()
    hints = {path[0].lower(): hint for path, hint in options.hints.items() if len(path) == 1}
    return T.StructField(name, hints.get(name.lower(), kind))
