"""The values of a typed file as JSON values, with nothing lost: to be rescued, or to be text."""

import base64
from decimal import Decimal
from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow as pa

from assay.connectors.files.read.blocks import Cells, is_utf8
from assay.connectors.files.values.arrow_parts import is_list, is_text, items_of, plain
from assay.connectors.files.values.json_values import cells_of, dump


def as_cells(column: pa.Array) -> Cells:
    return cells_of(as_json(column))


def as_json(column: pa.Array) -> list[Any]:
    column = plain(column)
    kind = column.type
    if isinstance(kind, pa.BaseExtensionType) and pa.types.is_nested(kind.storage_type):
        return as_json(column.storage)
    if pa.types.is_struct(kind):
        members = zip(*map(as_json, column.flatten()), strict=True)
        values: list[Any] = [dict(zip(kind.names, row, strict=True)) for row in members]
    elif pa.types.is_map(kind):
        edges, pairs = items_of(column)
        keys, items = map(as_json, pairs.flatten())
        values = [_map(keys[start:end], items[start:end]) for start, end in pairwise(edges)]
    elif is_list(kind):
        edges, inner = items_of(column)
        items = as_json(inner)
        values = [items[start:end] for start, end in pairwise(edges)]
    elif pa.types.is_date(kind) or pa.types.is_timestamp(kind):
        values = _moments(column)
    else:
        return _scalars(column)
    valid = column.is_valid().to_pylist()
    return [value if there else None for value, there in zip(values, valid, strict=True)]


def _map(keys: list[Any], items: list[Any]) -> Any:
    """Pairs, where an object would keep only one of two equal keys."""
    names = [key if type(key) is str else dump(key) for key in keys]
    if len(set(names)) < len(names):
        return [list(pair) for pair in zip(keys, items, strict=True)]
    return dict(zip(names, items, strict=True))


def _moments(column: pa.Array) -> list[str]:
    """Through NumPy, as Python has no nanoseconds and no year past 9999."""
    texts = np.datetime_as_string(column.to_numpy(zero_copy_only=False)).tolist()
    if pa.types.is_date(column.type):
        return [text.partition("T")[0] for text in texts]
    return [_short_fraction(text) + ("+00:00" if column.type.tz else "") for text in texts]


def _short_fraction(text: str) -> str:
    whole, _, fraction = text.partition(".")
    digits = fraction.rstrip("0")
    return f"{whole}.{digits.ljust(6 if len(digits) <= 6 else 9, '0')}" if digits else whole


def _scalars(column: pa.Array) -> list[Any]:
    if pa.types.is_time(column.type):
        return [text and _short_fraction(text) for text in column.cast(pa.string()).to_pylist()]
    if is_text(column.type):  # nothing makes a writer keep to UTF-8
        data = column.cast(pa.large_binary()).to_pylist()
        return [each.decode() if each and is_utf8(each) else _scalar(each) for each in data]
    try:
        return [_scalar(value) for value in column.to_pylist()]
    except OverflowError:  # a duration that is too long for Python
        counts = column.cast(pa.int64()).to_pylist()
        return [None if count is None else f"{count} {column.type.unit}" for count in counts]


def _scalar(value: Any) -> Any:
    if value is None or isinstance(value, str | bool):
        return value
    if isinstance(value, int | float | Decimal):
        return str(value).replace("inf", "Infinity").replace("nan", "NaN").encode()
    return base64.b64encode(value).decode() if isinstance(value, bytes) else str(value)
