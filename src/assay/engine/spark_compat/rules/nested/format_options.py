"""The schema and the options that JSON and CSV functions are given."""

import json
from collections.abc import Mapping
from dataclasses import dataclass

from pyspark.sql import types as T
from pyspark.sql.types import DataType

from assay.engine.spark_compat import types as t
from assay.engine.spark_compat.call import Call
from assay.engine.spark_compat.rowwise import moments, time_patterns
from assay.engine.spark_compat.rowwise.time_formats import TimeFormats
from assay.engine.spark_compat.rules.casts import cast
from assay.engine.spark_compat.rules.constants import folded
from assay.engine.spark_compat.rules.nested.containers import nullable_type
from assay.engine.spark_compat.value import Value
from assay.errors import CodeError
from assay.logical.schemas import map_leaves

# The values of these that change nothing. Options that Spark does not know are ignored, as it does.
_ONLY_AS = {
    "enabledatetimeparsingfallback": (),
    "locale": ("en", "en-us"),
    "singlevariantcolumn": (),
    "timeformat": (),
    "chartoescapequoteescaping": (),
    "unescapedquotehandling": ("stop_at_delimiter",),
    "maxcharspercolumn": ("-1",),
    "useunsaferow": ("false",),
    "sortkeys": ("false",),
}


@dataclass(frozen=True)
class Options:
    call: Call
    given: Mapping[str, str]

    def text(self, key: str) -> str | None:
        return self.given.get(key.lower())

    def text_or(self, key: str, default: str) -> str:
        return self.given.get(key.lower(), default)

    def flag(self, key: str, *, default: bool = False) -> bool:
        word = self.text_or(key, str(default)).lower()
        if word not in ("true", "false"):
            raise CodeError(f"The option {key} of `{self.call.name}` must be true or false.")
        return word == "true"

    @property
    def times(self) -> TimeFormats:
        zone = self.text_or("timeZone", self.call.mode.zone)
        moments.required_zone(zone)
        patterns = [self.text(f"{it}Format") for it in ("date", "timestamp", "timestampNTZ")]
        for pattern in filter(None, patterns):
            time_patterns.tokens(pattern)
        return TimeFormats(zone, *patterns)

    @property
    def fail_fast(self) -> bool:
        mode = self.text_or("mode", "").upper()
        if mode == "DROPMALFORMED":
            raise CodeError(f"The mode of `{self.call.name}` is PERMISSIVE or FAILFAST.")
        return mode == "FAILFAST"

    def corrupt_column(self, schema: DataType) -> str:
        name = self.text_or("columnNameOfCorruptRecord", "_corrupt_record")
        fields = schema if isinstance(schema, T.StructType) else ()
        if any(it.name == name and it.dataType != t.STRING for it in fields):
            raise CodeError(f"`{name}` holds corrupt records, and so must be a STRING.")
        return name


def options_at(call: Call, at: int) -> Options:
    if len(call.args) <= at:
        return Options(call, {})
    function = call.args[at].expr.unresolved_function
    parts = call.having(*(Value(it, t.STRING) for it in function.arguments))
    texts = [folded(parts, place) for place in range(len(parts.args))]
    if function.function_name != "map" or not all(isinstance(it, str) for it in texts):
        raise call.refusal("with options that are not string literals")
    given = dict(zip(map(str.lower, texts[::2]), texts[1::2], strict=True))
    for key, value in zip(texts[::2], texts[1::2], strict=True):
        if value.lower() not in _ONLY_AS.get(key.lower(), [value.lower()]):
            raise call.refusal(f"with the option {key}={value}")
    return Options(call, given)


def type_at(call: Call, at: int) -> DataType:
    """From DDL or from JSON."""
    text = folded(call, at)
    if not isinstance(text, str):
        raise CodeError(f"`{call.name}` needs a schema, as literal text.")
    if text.lstrip().startswith(("{", '"')):
        field = {"name": "it", "type": json.loads(text), "nullable": True, "metadata": {}}
        return nullable_type(T.StructType.fromJson({"fields": [field]})[0].dataType)
    from assay.sql.types import parse_schema, parse_type  # slow to import, and seldom needed

    try:
        return nullable_type(parse_type(text))
    except CodeError:
        return nullable_type(parse_schema(text))


def has_durations(declared: DataType) -> bool:
    return any(map(_is_duration, t.leaves(declared)))


def with_durations_as_text(call: Call, value: Value) -> Value:
    """Intervals and times of day are written as a cast prints them."""
    return cast(value, _as_text(value.type), call.mode) if has_durations(value.type) else value


def _is_duration(declared: DataType) -> bool:
    return t.is_interval(declared) or isinstance(declared, T.TimeType)


def _as_text(declared: DataType) -> DataType:
    return map_leaves(declared, lambda leaf: t.STRING if _is_duration(leaf) else leaf)
