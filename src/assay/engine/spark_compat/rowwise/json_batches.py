"""`from_json` for many documents at once, by Arrow's parser, which is strict and much faster."""

import io
from dataclasses import replace

import pyarrow as pa
from pyspark.sql import types as T
from pyspark.sql.pandas.types import to_arrow_type

from assay.engine.spark_compat import types as t
from assay.engine.spark_compat.rowwise import json_bare_values
from assay.engine.spark_compat.rowwise.json_reader import JsonReader

_READ_ALIKE = (t.STRING, t.BOOLEAN, t.INT, t.LONG, t.SHORT, *t.FLOATS)
_UTC_TIME = r"^\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(\.\d{1,6})?Z$"
# Arrow reads `-0` as -0.0, and has words for NaN and infinity that Spark lacks or may be denied.
_READ_OTHERWISE = r"[:,\[][ \t]*(-0[ \t]*[,}\]]|-?Inf|-?NaN)"


def can_read(schema: T.DataType, *, in_array: bool = False) -> bool:
    if isinstance(schema, T.StructType):
        return all(can_read(field.dataType, in_array=in_array) for field in schema)
    if isinstance(schema, T.ArrayType):
        return can_read(schema.elementType, in_array=True)
    return schema in _READ_ALIKE or (schema in t.MOMENTS and not in_array)


def read_all(texts: pa.Array, reader: JsonReader) -> pa.Array | None:
    """None unless each text is one object on one line, with values of the declared types."""
    import pyarrow.compute as pc  # slow to import, as is the next
    import pyarrow.json

    if texts.null_count or not pc.all(pc.match_substring_regex(texts, r"^\{[^\r\n]*\}$")).as_py():
        return None
    if (texts := json_bare_values.quoted(texts, reader.schema)) is None:
        return None
    if pc.any(pc.match_substring_regex(texts, _READ_OTHERWISE)).as_py():
        return None
    together = pa.LargeListArray.from_arrays([0, len(texts)], texts)
    lines = pc.binary_join(together, pa.scalar("\n", texts.type))[0].as_buffer()
    try:
        table = pyarrow.json.read_json(
            io.BytesIO(lines),
            pyarrow.json.ReadOptions(use_threads=False, block_size=min(lines.size + 1, 2**30)),
            pyarrow.json.ParseOptions(
                explicit_schema=pa.schema(_as_written(reader.schema)),
                unexpected_field_behavior="ignore",
            ),
        )
        if table.num_rows != len(texts):
            return None
        return _typed(table.to_struct_array().combine_chunks(), reader.schema, reader)
    except ValueError:  # Arrow's errors are among these
        return None


def _as_written(schema: T.DataType) -> pa.DataType:
    if isinstance(schema, T.StructType):
        return pa.struct([(field.name, _as_written(field.dataType)) for field in schema])
    return pa.string() if schema in t.MOMENTS else to_arrow_type(schema)


def _typed(values: pa.Array, to: T.DataType, reader: JsonReader) -> pa.Array:
    import pyarrow.compute as pc

    arrow = to_arrow_type(to, timezone="UTC")
    if isinstance(to, T.StructType):
        fields = [
            _typed(*it, reader)
            for it in zip(values.flatten(), [f.dataType for f in to], strict=True)
        ]
        return pa.StructArray.from_arrays(fields, fields=list(arrow), mask=values.is_null())
    if to not in t.MOMENTS:
        return json_bare_values.as_text(values) if to == t.STRING else values
    by_default = to == t.TIMESTAMP and reader.times.timestamp is None
    if by_default and pc.all(pc.match_substring_regex(values, _UTC_TIME)).as_py():
        return values.cast(arrow)
    coded, convert = values.dictionary_encode(), replace(reader, schema=to).convert
    return pa.array([convert(it, []) for it in coded.dictionary.to_pylist()], arrow).take(
        coded.indices
    )
