"""Finds and cuts out the values of lines that are known to be valid JSON, all at once."""

import json
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from assay.connectors.files.read.blocks import Cells, Mask
from assay.connectors.files.values.json_values import dump, load_all

_Numbers = NDArray[np.integer[Any]]


class Lines:
    """Lines with their line feeds, in one buffer."""

    def __init__(self, data: bytes) -> None:
        self._data = data
        self._bytes = np.frombuffer(data, np.uint8)
        ends = np.flatnonzero(self._bytes == ord("\n"))
        self.edges: _Numbers = np.zeros(len(ends) + 1, np.int32)
        self.edges[1:] = ends + 1
        self.array = self._spans(pa.binary(), self.edges)
        self.has_escapes = b"\\" in data

    def joined(self) -> pa.Array:
        return self._spans(pa.binary(), np.array([0, len(self._data)], np.int32))

    def where(self, mask: Mask) -> "Lines":
        return Lines(self._bytes[np.repeat(mask, np.diff(self.edges))].tobytes())

    def compact(self) -> "Lines":
        """Without the spaces outside strings."""
        spaces = (self._bytes == ord(" ")) & self._outside_strings
        return Lines(self._bytes[~spaces].tobytes()) if spaces.any() else self

    def outer_commas(self, each: int) -> _Numbers:
        """Where the commas of the outermost objects are, a row for each line."""
        data = self._bytes
        commas = np.flatnonzero(data == ord(","))
        if len(commas) > each * len(self.array):
            folded = data | 0x20  # square brackets become braces
            signs = (data == ord(",")) | (folded == ord("{")) | (folded == ord("}"))
            places = np.flatnonzero(signs & self._outside_strings)
            sign = folded[places]
            depth = np.cumsum((sign == ord("{")).astype(np.int8) - (sign == ord("}")))
            commas = places[(sign == ord(",")) & (depth <= 1)]
        return commas.reshape(len(self.array), each)

    def values(self, start: _Numbers, end: _Numbers) -> Cells:
        first = self._bytes[start]
        quoted, null, packed = first == ord('"'), first == ord("n"), (first | 0x20) == ord("{")
        edges = np.empty(2 * len(start), np.int32)
        edges[0::2], edges[1::2] = start + quoted, end - quoted
        # Every second span is a value, and the others are what lies between.
        wanted = pa.array(np.arange(0, len(edges), 2), mask=null if null.any() else None)
        text = pc.take(self._spans(pa.string(), edges), wanted, boundscheck=False)
        if self.has_escapes:
            text = _unescaped(text, quoted, packed)
        return Cells(text, quoted, packed=packed if packed.any() else None)

    @cached_property
    def _outside_strings(self) -> Mask:
        data = self._data
        if self.has_escapes:
            data = data.replace(b"\\\\", b"__").replace(b'\\"', b"__")
        quotes = np.frombuffer(data, np.uint8) == ord('"')
        outside: Mask = ~np.logical_xor.accumulate(quotes)
        return outside

    def _spans(self, kind: pa.DataType, edges: _Numbers) -> pa.Array:
        buffers = [None, pa.py_buffer(edges), pa.py_buffer(self._data)]
        return pa.Array.from_buffers(kind, len(edges) - 1, buffers)


def _unescaped(text: pa.Array, quoted: Mask, packed: Mask) -> pa.Array:
    escaped = pc.match_substring(text, "\\").fill_null(False)
    if (strings := pc.and_(escaped, quoted)).true_count:
        plain = json.loads('["' + '","'.join(text.filter(strings).to_pylist()) + '"]')
        text = pc.replace_with_mask(text, strings, pa.array(plain, pa.string()))
    if (nested := pc.and_(escaped, packed)).true_count:
        dumped = [dump(value) for value in load_all(text.filter(nested))]
        text = pc.replace_with_mask(text, nested, pa.array(dumped, pa.string()))
    return text
