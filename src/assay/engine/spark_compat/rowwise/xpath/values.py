"""XPath's four types, and its operators and functions. A set of nodes is a list, in order."""

import math
import operator
import re
from collections.abc import Callable
from decimal import Decimal
from typing import Any

from assay.engine.spark_compat.rowwise.numbers import BLANKS, float_text
from assay.engine.spark_compat.rowwise.xpath.nodes import Node

_NUMBER = re.compile(r"-?([0-9]+\.?[0-9]*|\.[0-9]+)")


def text(value: Any) -> str:
    if isinstance(value, list):
        return str(value[0].text) if value else ""
    if isinstance(value, float):
        exact = Decimal(repr(value + 0.0)).normalize()
        return f"{exact:f}" if math.isfinite(value) else float_text(value)
    return str(value).lower() if isinstance(value, bool) else str(value)


def number(value: Any) -> float:
    if isinstance(value, bool | float):
        return float(value)
    digits = text(value).strip(BLANKS)
    return float(digits) if _NUMBER.fullmatch(digits) else math.nan


def truth(value: Any) -> bool:
    return bool(value) and not (isinstance(value, float) and math.isnan(value))


def nodes(value: Any) -> list[Node]:
    if not isinstance(value, list):
        raise TypeError(f"The XPath expression gives `{text(value)}`, where nodes are needed.")
    return value


def _comparison(test: Callable[[Any, Any], bool]) -> Callable[[Any, Any], bool]:
    def compare(one: Any, other: Any) -> bool:
        kinds = {type(one), type(other)}
        if list in kinds and bool not in kinds:  # it holds if it does for any node
            left, right = ([it.text for it in v] if type(v) is list else [v] for v in (one, other))
            return any(compare(a, b) for a in left for b in right)
        if list in kinds or (bool in kinds and test in (operator.eq, operator.ne)):
            return test(truth(one), truth(other))
        if kinds == {str} and test in (operator.eq, operator.ne):
            return test(one, other)
        return test(number(one), number(other))

    return compare


def _divided(one: float, other: float) -> float:
    return one / other if other else one * math.copysign(math.inf, other)


def _remainder(one: float, other: float) -> float:
    return math.fmod(one, other) if other and math.isfinite(one) else math.nan


def _arithmetic(apply: Callable[[float, float], float]) -> Callable[[Any, Any], float]:
    return lambda one, other: apply(number(one), number(other))


def _whole(cut: Callable[[float], int]) -> Callable[[Any], float]:
    return lambda it: float(cut(number(it))) if math.isfinite(number(it)) else number(it)


_rounded = _whole(lambda it: math.floor(it + 0.5))


def _substring(value: Any, start: Any, length: Any = None) -> str:
    first = _rounded(start)
    end = math.inf if length is None else first + _rounded(length)
    return "".join(it for at, it in enumerate(text(value), 1) if first <= at < end)


def _around(value: Any, mark: Any, side: int) -> str:
    whole, at = text(value), text(value).find(text(mark))
    return "" if at < 0 else (whole[:at], whole[at + len(text(mark)) :])[side]


def _translated(value: Any, old: Any, new: Any) -> str:
    table = {ord(it): text(new)[at : at + 1] for at, it in reversed(list(enumerate(text(old))))}
    return text(value).translate(table)


# From the loosest to the tightest.
OPERATORS: list[dict[str, Callable[[Any, Any], Any]]] = [
    {"or": lambda one, other: truth(one) or truth(other)},
    {"and": lambda one, other: truth(one) and truth(other)},
    {"=": _comparison(operator.eq), "!=": _comparison(operator.ne)},
    {
        "<": _comparison(operator.lt),
        "<=": _comparison(operator.le),
        ">": _comparison(operator.gt),
        ">=": _comparison(operator.ge),
    },
    {"+": _arithmetic(operator.add), "-": _arithmetic(operator.sub)},
    {"*": _arithmetic(operator.mul), "div": _arithmetic(_divided), "mod": _arithmetic(_remainder)},
]
# With no argument, these are given the context's node.
OF_THE_CONTEXT: dict[str, Callable[..., Any]] = {
    "local-name": lambda it: nodes(it)[0].local_name if it else "",
    "name": lambda it: nodes(it)[0].name if it else "",
    "normalize-space": lambda it: re.sub(r"[ \t\r\n]+", " ", text(it)).strip(" "),
    "number": number,
    "string": text,
    "string-length": lambda it: len(text(it).encode("utf-16-be")) / 2,
}
FUNCTIONS: dict[str, Callable[..., Any]] = {
    **OF_THE_CONTEXT,
    "boolean": truth,
    "ceiling": _whole(math.ceil),
    "concat": lambda *parts: "".join(map(text, parts)),
    "contains": lambda whole, part: text(part) in text(whole),
    "count": lambda it: float(len(nodes(it))),
    "false": lambda: False,
    "floor": _whole(math.floor),
    "not": lambda it: not truth(it),
    "round": _rounded,
    "starts-with": lambda whole, part: text(whole).startswith(text(part)),
    "substring": _substring,
    "substring-after": lambda whole, mark: _around(whole, mark, 1),
    "substring-before": lambda whole, mark: _around(whole, mark, 0),
    "sum": lambda it: sum((number(node.text) for node in nodes(it)), 0.0),
    "translate": _translated,
    "true": lambda: True,
}
