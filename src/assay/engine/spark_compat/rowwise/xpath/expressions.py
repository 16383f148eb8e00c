"""Compiles an XPath expression to a function, and applies that to a document."""

import re
from collections.abc import Callable, Iterable
from functools import lru_cache
from typing import Any, NamedTuple

from assay.engine.spark_compat.rowwise.numbers import saturated, wrap
from assay.engine.spark_compat.rowwise.xpath import values
from assay.engine.spark_compat.rowwise.xpath.nodes import AXES, Node, parsed, root_of
from assay.errors import CodeError, UnsupportedError

_NAME = r"[^\W\d][\w.-]*"
_TOKEN = re.compile(
    rf"""\d+\.?\d*|\.\d+|"[^"]*"|'[^']*'|{_NAME}(?::(?:{_NAME}|\*))?|//|::|\.\.|[!<>]=|\S"""
)
_POSITIONAL = re.compile(r"\[\d|position\(|last\(")
_KINDS = ("node", "text", "comment", "processing-instruction")
_BITS = {"xpath_short": 16, "xpath_int": 32, "xpath_long": 64}


class Focus(NamedTuple):
    node: Node
    position: int
    size: int


Compiled = Callable[[Focus], Any]
Step = Callable[[Node], Iterable[Node]]


def xpath(document: str, path: str, function: str) -> Any:
    """`function` is the name of Spark's, which says the type of the result."""
    if not document:
        return None
    found = compiled(path)(Focus(parsed(document), 1, 1))
    if function == "xpath":
        return [it.pieces[0] if it.pieces else None for it in values.nodes(found)]
    if function in ("xpath_string", "xpath_boolean"):
        return values.text(found) if function == "xpath_string" else values.truth(found)
    number = values.number(found)
    if function not in _BITS:
        return number
    return wrap(saturated(number, max(_BITS[function], 32)), _BITS[function])


@lru_cache(maxsize=256)
def compiled(path: str) -> Compiled:
    parser = _Parser(path)
    made = parser.expression()
    parser.expect("")
    return made


class _Parser:
    def __init__(self, path: str) -> None:
        self._path, self._tokens = path, [*_TOKEN.findall(path), "", ""]

    def take(self, *wanted: str) -> str:
        return self._tokens.pop(0) if self._tokens[0] in wanted else ""

    def expect(self, wanted: str) -> None:
        if self._tokens.pop(0) != wanted:
            raise CodeError(f"`{self._path}` is not an XPath 1.0 expression.")

    def expression(self, level: int = 0) -> Compiled:
        if level == len(values.OPERATORS):
            return self._signed()
        made = self.expression(level + 1)
        while sign := self.take(*values.OPERATORS[level]):
            made = _applied(values.OPERATORS[level][sign], made, self.expression(level + 1))
        return made

    def _signed(self) -> Compiled:
        if self.take("-"):
            return _applied(lambda it: -values.number(it), self._signed())
        made = self._location()
        while self.take("|"):
            made = _applied(_union, made, self._location())
        return made

    def _location(self) -> Compiled:
        token, following = self._tokens[:2]
        if token == "//" or (token, following) == (".", "//"):
            return self._search()
        if token == "/":
            if not re.match(r"[\w*@.]", following):
                self.take("/")
            return self._steps(lambda context: [root_of(context.node)])
        if re.match(r"""[("']|\.?\d""", token) or (following == "(" and token not in _KINDS):
            made = self._primary()
            if tests := self._predicates():
                made = _applied(lambda it: _filtered(values.nodes(it), tests), made)
            return self._steps(made)
        return self._steps(_along(lambda context: [context.node], self._step()))

    def _search(self) -> Compiled:
        """Spark finds no prefixed element by `//name` alone, unless a position is asked for."""
        here, before = self.take("."), self._tokens[1:]

        def start(context: Focus) -> list[Node]:
            return [context.node if here else root_of(context.node)]

        self.take("//")
        made = _along(_along(start, AXES["descendant-or-self"]), self._step())
        name, *rest = before[: len(before) - len(self._tokens)]
        is_alone = re.fullmatch(_NAME, name) and rest[:1] in ([], ["["])
        is_last = self._tokens[0] not in ("/", "//")
        if is_alone and is_last and not _POSITIONAL.search("".join(rest)):
            return _applied(lambda found: [it for it in found if it.name == name], made)
        return self._steps(made)

    def _steps(self, made: Compiled) -> Compiled:
        while slashes := self.take("/", "//"):
            made = _along(made, AXES["descendant-or-self"]) if slashes == "//" else made
            made = _along(made, self._step())
        return made

    def _step(self) -> Step:
        if dots := self.take(".", ".."):
            return AXES["self" if dots == "." else "parent"]
        axis = "attribute" if self.take("@") else "child"
        if self._tokens[1] == "::":
            axis, _ = self._tokens.pop(0), self.take("::")
        if axis not in AXES:
            raise UnsupportedError(f"The XPath axis `{axis}` is not supported.")
        fits = self._node_test("attribute" if axis == "attribute" else "element")
        tests = self._predicates()
        return lambda node: _filtered(list(filter(fits, AXES[axis](node))), tests)

    def _node_test(self, kind: str) -> Callable[[Node], bool]:
        if not re.match(rf"{_NAME}|\*", self._tokens[0]):
            self.expect("a name")
        name = self._tokens.pop(0)
        if name in _KINDS and self.take("("):
            self.expect(")")
            return lambda node: name in ("node", node.kind)
        # Spark's parser knows no namespaces, so a prefix in a path matches nothing.
        return lambda node: node.kind == kind and name in ("*", node.local_name)

    def _predicates(self) -> list[Compiled]:
        tests = []
        while self.take("["):
            tests.append(self.expression())
            self.expect("]")
        return tests

    def _primary(self) -> Compiled:
        token = self._tokens.pop(0)
        if token == "(":
            made = self.expression()
            self.expect(")")
            return made
        if re.fullmatch(r"""(?s)[\d.]+|["'].*["']""", token):
            value = token[1:-1] if token[0] in "\"'" else float(token)
            return lambda _: value
        self.expect("(")
        arguments = [] if self._tokens[0] == ")" else [self.expression()]
        while self.take(","):
            arguments.append(self.expression())
        self.expect(")")
        return _called(token, arguments)


def _called(name: str, arguments: list[Compiled]) -> Compiled:
    if name in ("position", "last"):
        return lambda context: float(context.position if name == "position" else context.size)
    if name not in values.FUNCTIONS:
        raise UnsupportedError(f"The XPath function `{name}` is not supported.")
    if not arguments and name in values.OF_THE_CONTEXT:
        arguments = [lambda context: [context.node]]
    return _applied(values.FUNCTIONS[name], *arguments)


def _applied(function: Callable[..., Any], *operands: Compiled) -> Compiled:
    return lambda context: function(*(it(context) for it in operands))


def _along(start: Compiled, step: Step) -> Compiled:
    return _applied(lambda found: _union(*(list(step(it)) for it in values.nodes(found))), start)


def _union(*sets: Any) -> list[Node]:
    return sorted({node for it in sets for node in values.nodes(it)}, key=lambda it: it.order)


def _filtered(found: list[Node], tests: list[Compiled]) -> list[Node]:
    for test in tests:
        results = [(it, at, test(Focus(it, at, len(found)))) for at, it in enumerate(found, 1)]
        found = [
            it for it, at, result in results
            if (result == at if isinstance(result, float) else values.truth(result))
        ]  # fmt: skip
    return found
