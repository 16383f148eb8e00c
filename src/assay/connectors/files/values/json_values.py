"""JSON as Python values. A number is the bytes that spell it, so that no digit is lost."""

import json
import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from assay.connectors.files import limits
from assay.connectors.files.read.blocks import Cells
from assay.engine.spark_compat.rowwise.json_text import Syntax

_BETWEEN = re.compile(r"[\s,\x1a\x1e\ufeff]*")
_quote = json.encoder.encode_basestring


class Shadowed(str):
    """The key of a value that a later one of the same key beats. It has no column or field."""

    __slots__ = ("place",)
    place: int

    def __eq__(self, other: object) -> bool:
        return type(other) is Shadowed and self.place == other.place and str(self) == str(other)

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __hash__(self) -> int:
        return hash((str(self), self.place))


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    last = dict(pairs)
    if len(last) == len(pairs):
        return last
    members: dict[str, Any] = {}
    for place, (key, value) in enumerate(pairs):
        if value == last[key]:
            members[key] = value
        else:
            shadowed = Shadowed(key)
            shadowed.place = place
            members[shadowed] = value
    return members


class Decoder:
    def __init__(self, syntax: Syntax) -> None:
        self._syntax = syntax
        self.value_at = self._syntax.decoder(_object, str.encode).raw_decode

    def records(self, line: bytes) -> list[Any] | None:
        """The values on a line, with arrays opened. None if it is not JSON."""
        check_size(line)
        try:
            text = line.decode()
            try:
                values = self._values(text)
            except ValueError:
                if (standard := self.standard(text)) == text:
                    return None
                values = self._values(standard)
            if len(line) > 2 * limits.DEPTH or b"\\u" in line:
                check_values(values, line)
        except ValueError:
            return None
        except RecursionError:
            raise limits.too_deep() from None
        return values

    def standard(self, text: str) -> str:
        """Rewriting takes memory for each escape, so a text with too many stays as it is."""
        return text if text.count("\\") > limits.RECORD_VALUES else self._syntax.standard(text)

    def _values(self, text: str) -> list[Any]:
        values: list[Any] = []
        position = 0 if text[:1] == "{" else skip_between(text, 0)
        while position < len(text):
            value, position = self.value_at(text, position)
            values += value if type(value) is list else [value]
            if position < len(text):
                position = skip_between(text, position)
        return values


def skip_between(text: str, position: int) -> int:
    """Past whatever writers put between records."""
    between = _BETWEEN.match(text, position)
    return between.end() if between else position


def check_size(raw: bytes) -> None:
    if len(raw) > limits.RECORD_VALUES and (
        len(raw) > limits.RECORD_BYTES or raw.count(b",") > limits.RECORD_VALUES
    ):
        raise limits.record_too_big()


def check_values(values: list[Any], raw: bytes) -> None:
    """Holds what is nested too deeply, and raises ValueError for half a surrogate pair."""
    if raw.count(b"{") + raw.count(b"[") > limits.DEPTH:
        level = values
        for _ in range(limits.DEPTH):
            nested = (
                v.values() if type(v) is dict else v for v in level if type(v) in (dict, list)
            )
            level = [value for inner in nested for value in inner]
        if any(type(value) in (dict, list) for value in level):
            raise limits.too_deep()
    if b"\\ud" in raw or b"\\uD" in raw:
        dump(values).encode()


def dump(value: Any) -> str:
    """Compact JSON, so that the text does not depend on how the file was indented."""
    kind = type(value)
    if kind is bytes:
        return str(value.decode())
    if kind is dict:
        return "{" + ",".join([f"{_quote(key)}:{dump(item)}" for key, item in value.items()]) + "}"
    if kind is list:
        return "[" + ",".join(map(dump, value)) + "]"
    return _quote(value) if kind is str else json.dumps(value)


def cells_of(values: Sequence[Any]) -> Cells:
    kinds = set(map(type, values))
    nested = {}
    if kinds & {dict, list}:
        nested = {row: value for row, value in enumerate(values) if type(value) in (dict, list)}
        values = [None if row in nested else value for row, value in enumerate(values)]
    if str in kinds and kinds & {bytes, bool}:
        quoted = np.array([type(value) is str for value in values], np.bool_)
    else:
        quoted = np.full(len(values), str in kinds)
    if bool in kinds:
        values = [b"true" if v is True else b"false" if v is False else v for v in values]
    return Cells(pa.array(values, pa.string()), quoted, nested)


def load_all(texts: pa.Array) -> list[Any]:
    joined = "[" + ",".join(texts.to_pylist()) + "]"
    return list(
        json.loads(joined, object_pairs_hook=_object, parse_int=str.encode, parse_float=str.encode)
    )


def unpacked(cells: Cells) -> Cells:
    if cells.packed is None:
        return cells
    values = load_all(cells.text.filter(pa.array(cells.packed)))
    nested = dict(zip(np.flatnonzero(cells.packed).tolist(), values, strict=True))
    return Cells(pc.if_else(cells.packed, None, cells.text), cells.quoted, cells.nested | nested)


def values_at(cells: Cells, rows: Sequence[int]) -> list[Any]:
    """The cells as the JSON values that they were; from CSV, as strings."""
    texts = cells.text.take(pa.array(rows, pa.int64())).to_pylist()
    quoted = cells.quoted
    return [
        cells.nested.get(row)
        if text is None
        else text
        if quoted is None or quoted[row]
        else text == "true"
        if text in ("true", "false")
        else text.encode()
        for row, text in zip(rows, texts, strict=True)
    ]
