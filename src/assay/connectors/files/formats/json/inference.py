"""Infers the types of JSON values."""

import pyarrow.compute as pc
from pyspark.sql import types as T

from assay.connectors.files.options.read_options import Options
from assay.connectors.files.read.blocks import Cells
from assay.connectors.files.schema import value_types
from assay.connectors.files.values.json_values import Shadowed, cells_of, unpacked

_STRUCT_LEVELS = 12
"""Below this, values stay JSON text: Spark Connect cannot send a much deeper schema."""


def type_of(cells: Cells, options: Options, level: int = 0) -> T.DataType:
    cells = unpacked(cells)
    found: T.DataType = T.NullType()
    if cells.text.null_count < len(cells.text):
        found = _json_scalars(cells, options)
    objects = [value for value in cells.nested.values() if type(value) is dict]
    arrays = [value for value in cells.nested.values() if type(value) is list]
    if cells.nested and (found != T.NullType() or (objects and arrays) or level >= _STRUCT_LEVELS):
        return T.StringType()
    if arrays:
        items = cells_of([item for array in arrays for item in array])
        return T.ArrayType(type_of(items, options, level + 1))
    if objects:
        members: dict[str, list[object]] = {}
        for each in objects:
            for key, value in each.items():
                if type(key) is not Shadowed:
                    members.setdefault(key, []).append(value)
        kinds = {key: type_of(cells_of(each), options, level + 1) for key, each in members.items()}
        return T.StructType([T.StructField(key, kind) for key, kind in kinds.items()])
    return found


def _json_scalars(cells: Cells, options: Options) -> T.DataType:
    text = cells.text
    strings = pc.and_(text.is_valid(), cells.quoted).true_count
    if strings == len(text) - text.null_count and options.own.infer_timestamps:
        return (
            T.TimestampType()
            if value_types.all_read(text, value_types.INSTANT, options)
            else T.StringType()
        )
    if strings or options.own.primitives_as_text:
        return T.StringType()
    if value_types.all_match(text, "^(?:true|false)$"):
        return T.BooleanType()
    return value_types.of_numbers(text, T.LongType(), options)
