"""What a cluster's workers run first. It imports nothing that Spark itself does not need."""

import json
import os
import pickle
import socket
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from importlib import metadata

import pyarrow as pa


def run_tasks(
    tasks: Sequence[bytes], numbers: Iterator[pa.RecordBatch]
) -> Iterator[pa.RecordBatch]:
    for batch in numbers:
        for number in batch[0].to_pylist():
            yield from pickle.loads(tasks[number])()


def with_variables(
    variables: dict[str, str],
    function: Callable[[Iterator[pa.RecordBatch]], Iterator[pa.RecordBatch]],
    numbers: Iterator[pa.RecordBatch],
) -> Iterator[pa.RecordBatch]:
    """The worker's own come first, as it may know a store by another address."""
    with default_variables(variables):
        yield from function(numbers)


@contextmanager
def default_variables(variables: Mapping[str, str]) -> Iterator[None]:
    """Sets those that the environment lacks. A command that starts later does not inherit them."""
    added = {name: value for name, value in variables.items() if name not in os.environ}
    os.environ.update(added)
    try:
        yield
    finally:
        for name in added:
            os.environ.pop(name, None)


def look_around(
    packages: Sequence[str], paths: dict[str, int], numbers: Iterator[pa.RecordBatch]
) -> Iterator[pa.RecordBatch]:
    """One row: the versions of these packages, and the paths that do not allow this access."""
    for _ in numbers:
        pass
    found = {
        "host": socket.gethostname(),
        "versions": {name: _version(name) for name in packages},
        "barred": [path for path, access in paths.items() if not os.access(path, access)],
    }
    yield pa.record_batch({"found": [json.dumps(found)]})


def _version(package: str) -> str | None:
    try:
        return metadata.version(package)
    except metadata.PackageNotFoundError:
        return None
