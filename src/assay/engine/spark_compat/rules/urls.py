"""URLs. Sail's own parser changes their case, their dots and their escapes."""

import re

from assay.engine.spark_compat import types as t
from assay.engine.spark_compat.call import Call, Family
from assay.engine.spark_compat.rowwise import urls
from assay.engine.spark_compat.slow_path import in_python
from assay.engine.spark_compat.value import Value, holds, sail, sail_cast, shared, when

RULES = Family()

_LETTER = r"(?:[-a-zA-Z0-9_.~!*,;:@&=+/]|%[0-9a-fA-F]{2})"
_LABEL = "[a-zA-Z0-9]*(?:-[a-zA-Z0-9]+)*"
_USUAL = (
    rf"^[a-z]+://(?:[a-zA-Z0-9]{_LABEL}\.)*[a-zA-Z]{_LABEL}(?::[0-9]{{1,5}})?"
    rf"(?:/{_LETTER}*)?(?:\?{_LETTER}*)?(?:#{_LETTER}*)?$"
)
# Where each part lies in a usual URL.
_PLACES = {
    "PROTOCOL": "^([a-z]+)", "AUTHORITY": "//([^/?#]*)", "HOST": "//([^:/?#]*)", "REF": "#(.*)",
    "PATH": "//[^/?#]*([^?#]*)", "FILE": "//[^/?#]*([^#]*)", "QUERY": r"\?([^#]*)",
}  # fmt: skip


@RULES.rule("parse_url try_parse_url")
def parse(call: Call) -> Value:
    url, part, *key = call.args
    function = urls.parameter_of if key else urls.part_of
    given = (call.mode.ansi and call.name == "parse_url",)

    def slowly(url: Value) -> Value:
        return in_python(function, t.STRING, url, part, *key, given=given)

    place = _PLACES.get(part.constant)
    if key:
        is_word = part.constant == "QUERY" and re.fullmatch(r"[-\w]+", key[0].constant or "", re.A)
        place = rf"\?(?:[^#]*?&)??{key[0].constant}=([^&#]*)" if is_word else None
    if place is None:
        return slowly(url)

    def either(url: Value) -> Value:
        found = sail_cast(sail("regexp_extract", t.STRING, url, place, 1), t.STRING)
        return when(
            holds("rlike", url, _USUAL), when(holds("rlike", url, place), found), slowly(url)
        )

    return shared(sail_cast(url, t.STRING), either)


@RULES.rule("url_decode try_url_decode")
def decode(call: Call) -> Value:
    def either(text: Value) -> Value:
        is_ascii = holds("rlike", text, "^(?:[^%]|%[0-7][0-9a-fA-F])*$")
        slowly = in_python(urls.decoded, t.STRING, text, given=(call.name == "url_decode",))
        return when(is_ascii, sail_cast(sail("url_decode", t.STRING, text), t.STRING), slowly)

    return shared(call.args[0], either)
