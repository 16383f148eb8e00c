"""The options that only a read of JSON takes."""

from dataclasses import dataclass

from assay.connectors.options import GivenOptions


@dataclass(frozen=True)
class JsonOptions:
    multi_line: bool | None
    single_quotes: bool
    comments: bool
    bare_names: bool
    control_characters: bool
    non_numbers: bool
    primitives_as_text: bool
    infer_timestamps: bool


def json_options(given: GivenOptions) -> JsonOptions:
    return JsonOptions(
        multi_line=given.maybe("multiLine"),
        single_quotes=given.flag("allowSingleQuotes", True),
        comments=given.flag("allowComments"),
        bare_names=given.flag("allowUnquotedFieldNames"),
        control_characters=given.flag("allowUnquotedControlChars"),
        non_numbers=given.flag("allowNonNumericNumbers", True),
        primitives_as_text=given.flag("primitivesAsString"),
        infer_timestamps=given.flag("inferTimestamp"),
    )
