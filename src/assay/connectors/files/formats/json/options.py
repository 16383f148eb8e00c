"""The options that only a read of JSON takes."""

from dataclasses import dataclass

from assay.connectors.options import GivenOptions
from assay.engine.spark_compat.rowwise.json_text import Syntax


@dataclass(frozen=True)
class JsonOptions:
    multi_line: bool | None
    syntax: Syntax
    primitives_as_text: bool
    infer_timestamps: bool


def json_options(given: GivenOptions) -> JsonOptions:
    return JsonOptions(
        multi_line=given.maybe("multiLine"),
        syntax=Syntax(
            single_quotes=given.flag("allowSingleQuotes", True),
            comments=given.flag("allowComments"),
            unquoted_names=given.flag("allowUnquotedFieldNames"),
            control_characters=given.flag("allowUnquotedControlChars"),
            non_numeric_numbers=given.flag("allowNonNumericNumbers", True),
        ),
        primitives_as_text=given.flag("primitivesAsString"),
        infer_timestamps=given.flag("inferTimestamp"),
    )
