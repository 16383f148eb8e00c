"""Takes Arrow's lists and maps apart, whatever their layout."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from assay.connectors.files.read.blocks import Indices


def is_list(kind: pa.DataType) -> bool:
    return pa.types.is_nested(kind) and hasattr(kind, "value_type") and not pa.types.is_map(kind)


def plain(column: pa.Array) -> pa.Array:
    """Without a dictionary."""
    return column.dictionary_decode() if pa.types.is_dictionary(column.type) else column


def items_of(column: pa.Array) -> tuple[Indices, pa.Array]:
    """Where each row's items start and end, and the items. Those of a map are pairs."""
    kind = column.type
    if pa.types.is_map(kind):
        column = column.cast(pa.list_(pa.struct([kind.key_field, kind.item_field])))
    lengths = pc.list_value_length(column).fill_null(0).to_numpy()
    return np.concatenate([[0], np.cumsum(lengths)]), column.flatten()


def leaves_of(kind: pa.DataType) -> list[pa.DataType]:
    if pa.types.is_dictionary(kind):
        return leaves_of(kind.value_type)
    inner = [kind.field(index).type for index in range(kind.num_fields)]
    return [leaf for each in inner for leaf in leaves_of(each)] if inner else [kind]


def is_bytes(kind: pa.DataType) -> bool:
    binaries = (pa.binary(), pa.large_binary(), pa.binary_view())
    return kind in binaries or bool(pa.types.is_fixed_size_binary(kind))


def is_text(kind: pa.DataType) -> bool:
    return kind in (pa.string(), pa.large_string(), pa.string_view())
