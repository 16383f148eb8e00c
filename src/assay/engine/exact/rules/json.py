"""The JSON functions."""

import json
import re
from typing import Any

from pyspark.sql.types import ArrayType, DataType, MapType, StructType

from assay.engine.exact import types as t
from assay.engine.exact.call import Call, Family
from assay.engine.exact.rowwise import json_batches, json_reading, json_text, json_writing
from assay.engine.exact.rowwise.json_reading import JsonOptions, JsonReader
from assay.engine.exact.slow_path import in_python
from assay.engine.exact.value import Value, lit
from assay.errors import CodeError
from assay.query import build

RULES = Family()

_TEXT_OPTIONS = {
    "columnnameofcorruptrecord": "corrupt_column",
    "dateformat": "date_format",
    "timestampformat": "timestamp_format",
    "timezone": "zone",
}
_AS_BY_DEFAULT = {
    ("mode", "permissive"), ("multiline", "true"), ("multiline", "false"), ("pretty", "false"),
    ("allowsinglequotes", "true"), ("ignorenullfields", "true"), ("allownonnumericnumbers", "true"),
}  # fmt: skip


@RULES.rule("from_json")
def read(call: Call) -> Value:
    schema = _nullable(_declared_type(call))
    if re.search(r"\b(variant|interval)\b(?!:)", schema.simpleString()):
        raise call.refusal("with VARIANT or INTERVAL in its schema")
    reader = JsonReader(schema, _options(call, call.args[2:]))
    is_simple = isinstance(schema, StructType) and json_batches.can_read(schema)
    in_bulk = json_batches.read_all if is_simple else None
    return in_python(json_reading.from_json, schema, call.args[0], given=(reader,), in_bulk=in_bulk)


@RULES.rule("to_json")
def write(call: Call) -> Value:
    value = call.args[0]
    if not t.is_nested(value.type) or "variant" in value.type.simpleString():
        return call.native(t.STRING)
    given = (value.type, _options(call, call.args[1:]))
    return in_python(json_writing.to_json, t.STRING, value, given=given)


@RULES.rule("get_json_object")
def follow_path(call: Call) -> Value:
    text, path = call.args
    if path.constant is None:
        return in_python(json_text.get_json_object, t.STRING, text, path)
    return in_python(json_text.get_json_object, t.STRING, text, given=(path.constant,))


@RULES.rule("json_array_length json_object_keys")
def describe(call: Call) -> Value:
    result = t.INT if call.name == "json_array_length" else ArrayType(t.STRING)
    return in_python(getattr(json_text, call.name), result, call.args[0])


@RULES.rule("schema_of_json")
def infer(call: Call) -> Value:
    if call.args[0].constant is None or len(call.args) > 1:
        raise call.refusal("with options, or of text that is no literal,")
    try:
        return lit(_spelt(_inferred(json_text.load(call.args[0].constant))))
    except ValueError as error:
        raise CodeError(f"`schema_of_json` was given no valid JSON: {error}.") from error


def _declared_type(call: Call) -> DataType:
    text = call.args[1].constant
    if not isinstance(text, str):
        raise call.refusal("with a schema that is no literal")
    if text.lstrip().startswith("{"):
        field = {"name": "it", "type": json.loads(text), "nullable": True, "metadata": {}}
        return StructType.fromJson({"fields": [field]})[0].dataType
    from assay.query.sql.types import parse_schema, parse_type  # slow to import, and seldom needed

    try:
        return parse_type(text)
    except CodeError:
        return parse_schema(text)


def _nullable(declared: DataType) -> DataType:
    if isinstance(declared, StructType):
        made = StructType()
        for field in declared:
            made.add(field.name, _nullable(field.dataType))
        return made
    if isinstance(declared, ArrayType):
        return ArrayType(_nullable(declared.elementType))
    if isinstance(declared, MapType):
        return MapType(declared.keyType, _nullable(declared.valueType))
    return t.plain(declared)


def _options(call: Call, maps: Any) -> JsonOptions:
    entries = [it for given in maps for it in given.expr.unresolved_function.arguments]
    are_maps = all(it.expr.unresolved_function.function_name == "map" for it in maps)
    if not are_maps or not all(it.literal.HasField("string") for it in entries):
        raise call.refusal("with options that are no literal text")
    texts = [it.literal.string for it in entries]
    chosen: dict[str, Any] = {"zone": call.mode.zone}
    for key, value in zip(texts[::2], texts[1::2], strict=True):
        setting = key.lower(), value.lower()
        if setting[0] in _TEXT_OPTIONS:
            chosen[_TEXT_OPTIONS[setting[0]]] = value
        elif setting == ("mode", "failfast"):
            chosen["fail_fast"] = True
        elif setting == ("ignorenullfields", "false"):
            chosen["keep_nulls"] = True
        elif setting not in _AS_BY_DEFAULT:
            raise call.refusal(f"with the option {key}={value}")
    return JsonOptions(**chosen)


def _inferred(value: Any) -> Any:
    """A type's name, or a list or dict of such. None stands for a type not yet seen."""
    if isinstance(value, dict):
        return {key: _inferred(member) for key, member in value.items()}
    if isinstance(value, list):
        element = None
        for member in value:
            element = _merged(element, _inferred(member))
        return [element]
    if type(value) is int and abs(value) >= 2**63:
        return f"DECIMAL({len(str(abs(value)))},0)"
    return {bool: "BOOLEAN", int: "BIGINT", float: "DOUBLE", str: "STRING"}.get(type(value))


def _merged(one: Any, other: Any) -> Any:
    if one is None or other is None or one == other:
        return other if one is None else one
    if isinstance(one, dict) and isinstance(other, dict):
        return {key: _merged(one.get(key), other.get(key)) for key in one | other}
    if isinstance(one, list) and isinstance(other, list):
        return [_merged(one[0], other[0])]
    return "DOUBLE" if sorted(map(str, (one, other))) == ["BIGINT", "DOUBLE"] else "STRING"


def _spelt(inferred: Any) -> str:
    if isinstance(inferred, list):
        return f"ARRAY<{_spelt(inferred[0])}>"
    if not isinstance(inferred, dict):
        return inferred or "STRING"
    names = {it: it if it.isascii() and it.isidentifier() else build.quote(it) for it in inferred}
    fields = (
        f"{names[it]}: {_spelt(inferred[it])}" for it in sorted(inferred) if inferred[it] != {}
    )
    return f"STRUCT<{', '.join(fields)}>"
