"""The calls that declare sinks. A sink is a private streaming table whose rows are sent on."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from assay.connectors.options import GivenOptions
from assay.connectors.registry import CONNECTORS, connector_for
from assay.engine.session.call_sites import caller
from assay.errors import Place, UnsupportedError, UsageError
from assay.logical.names import parse_name
from assay.pipeline.api.arguments import texts
from assay.pipeline.load import registry
from assay.pipeline.records import Dataset, Sink
from assay.project.project import Project
from assay.project.storage import is_url, place_of
from assay.project.unmapped import UnmappedError

SINK_PROPERTY = "assay.sink"
"""Names the target in the lake, so that `erase` can list it without the code."""

Handler = Callable[[Any, int], None]


def create_sink(name: str, format: str, options: Mapping[str, Any] | None = None) -> None:
    """A Delta table, a Kafka topic or a folder of files, for append flows to write to."""
    form, given = str(format).lower(), texts(options)
    known = [one for connector in CONNECTORS for one in connector.sink_formats()]
    if form not in known:
        hint = f"Use {', '.join(known)}, or a foreach_batch_sink."
        raise UnsupportedError(f"A sink of the format `{format}` is not supported.", hint=hint)
    connector = connector_for(form)
    checked = connector.sink_options(given)
    target = connector.sink_name(checked) or _folder(GivenOptions(given), caller())
    _declare(name, Sink(form, target, checked), caller())


def foreach_batch_sink(name: str | Handler | None = None) -> Any:
    """Has the function called with each batch of rows, and the batch's number."""
    place = caller()

    def decorate(function: Handler) -> Handler:
        calling = registry.active().calling(place)

        def handle(rows: Any, batch_id: int) -> None:
            with calling():
                function(rows, batch_id)

        sink = Sink("function", f"{function.__name__}()", function=handle)
        _declare(name if isinstance(name, str) else function.__name__, sink, place)
        return function

    return decorate(name) if callable(name) else decorate


def _declare(name: str, sink: Sink, place: Place | None) -> None:
    dataset = Dataset(
        name=registry.active().name_for(name, "streaming table"),
        kind="streaming table",
        place=place,
        properties={SINK_PROPERTY: sink.target},
        private=True,
        sink=sink,
    )
    registry.active().add_dataset(dataset)


def _folder(given: GivenOptions, place: Place | None) -> str:
    """Empty if it is not mapped, which the loader then reports with all the others."""
    table = given.text("tableName")
    name = "" if table is None else registry.active().complete(table)
    try:
        return mapped_folder(registry.active().project, given.text("path"), name)
    except UnmappedError as missing:
        missing.place = place
        registry.active().unmapped.append(missing)
        return ""


def mapped_folder(project: Project, path: str | None, name: str) -> str:
    """Where the settings put a sink's path or, if it has none, the table of this full name."""
    if path is not None:
        folder = project.path_map.mapped(path)
        missing = UnmappedError(_unmapped(path), paths=[path])
    else:
        complete, short = project.namespace.complete, project.namespace.shorten(name)
        known = {complete(parse_name(key)): at for key, at in project.settings.tables.items()}
        folder = project.path_map.locate(known[name]) if name in known else None
        missing = UnmappedError(_unmapped(short), tables={name: short})
    if folder is None:
        raise missing
    if is_url(folder):
        return place_of(project.root, folder)
    if Path(folder).is_file():
        raise UsageError(f"A sink must be a folder, and {folder} is not one.")
    return folder


def _unmapped(target: str) -> str:
    return f"The sink {target} is not mapped, so nothing is written there."
