"""Reads calls and predicates. An ordinary call keeps its name and its arguments."""

from collections.abc import Callable
from typing import Any, ClassVar

from sqlglot import exp
from sqlglot.tokenizer_core import TokenType

from assay.logical.built_in import BUILT_IN
from assay.sql.dialect import nodes
from assay.sql.dialect.nodes import call
from assay.sql.dialect.operands import OperandParser, constant
from assay.sql.types import parse_type, read_type

_CASTS = "tinyint smallint int bigint float double decimal boolean string binary date timestamp"
_UNITS = """YEAR QUARTER MONTH WEEK DAY DAYOFYEAR HOUR MINUTE SECOND MILLISECOND MICROSECOND"""
_WITH_UNIT = {
    **dict.fromkeys(("timestampadd", "dateadd", "date_add"), "timestampadd"),
    **dict.fromkeys(("timestampdiff", "datediff", "date_diff", "timediff"), "timestampdiff"),
}
_TRIMS = {"BOTH": "trim", "LEADING": "ltrim", "TRAILING": "rtrim"}
# Words that stand for commas, in the order in which they come.
_SEPARATORS = {
    "substring": ("FROM", "FOR"),
    "substr": ("FROM", "FOR"),
    "overlay": ("PLACING", "FROM", "FOR"),
    "position": ("IN",),
}


def _alike(one: exp.Expr, other: exp.Expr) -> exp.Expr:
    """Two rows compared by position, with NULLs equal, as Spark compares structs."""
    pairs = zip(one.expressions, other.expressions, strict=True)
    return exp.All(this=exp.Tuple(expressions=[call("<=>", *pair) for pair in pairs]))


_NOT_REPEATED = ("between", "rand", "randn", "random", "randstr", "uniform", "uuid")


class CallParser(OperandParser):
    RANGE_PARSERS: ClassVar[dict[TokenType, Callable[..., Any]]] = {
        TokenType.BETWEEN: lambda self, this: self._between(this),
        TokenType.IN: lambda self, this: self._in(this),
        TokenType.IS: lambda self, this: self._parse_is(this),
        TokenType.LIKE: lambda self, this: self._like("like", this),
        TokenType.ILIKE: lambda self, this: self._like("ilike", this),
        TokenType.RLIKE: lambda self, this: call("rlike", this, self._parse_bitwise()),
    }

    def function(self, name: str) -> exp.Expr:
        lower = name.lower()
        if lower == "exists" and (query := self.wrapped_query()):
            return nodes.Nested(this=query, use="EXISTS")
        self.expect("(")
        found = self._special(lower) or self._ordinary(lower)
        self.expect(")")
        return self._parse_window(found) or found

    def _special(self, name: str) -> exp.Expr | None:
        if name in ("cast", "try_cast"):
            value = self.value()
            with self.reading() as words:
                words.expect("AS")
                return nodes.Cast(this=value, data_type=read_type(words), lenient=name != "cast")
        if name in _CASTS.split():
            return nodes.Cast(this=self.value(), data_type=parse_type(name))
        if name == "extract" and self.word(1).key == "FROM":
            field = self.word().text
            self._advance(2)
            return call(name, constant(field), self.value())
        if name in _WITH_UNIT and self.word().key in _UNITS.split() and self.word(1).key == ",":
            unit, *rest = self._parse_csv(self.value)
            if len(rest) == 2:
                return call(_WITH_UNIT[name], constant(unit.args["parts"][0].upper()), *rest)
            return call(name, unit, *rest)
        if name in _SEPARATORS:
            return self._separated(name)
        return self._trim() if name == "trim" else None

    def _separated(self, name: str) -> exp.Expr:
        arguments = [self._parse_bitwise() if name == "position" else self.value()]
        for separator in _SEPARATORS[name]:
            if self.accept(separator):
                arguments.append(self.value())
        while self.accept(","):
            arguments.append(self.value())
        return call(name, *arguments)

    def _trim(self) -> exp.Expr:
        side = "" if self.word(1).key in (")", ",", ".") else self.accept(*_TRIMS)
        arguments = [] if self.sees("FROM") else [self.value()]
        if self.accept("FROM", ","):
            arguments.append(self.value())
        return call(_TRIMS.get(side, "trim"), *arguments)

    def _ordinary(self, name: str) -> exp.Expr:
        quantifier = "" if self.word(1).key in (")", ",") else self.accept("DISTINCT", "ALL")
        found = call(name, *([] if self.sees(")") else self._parse_csv(self.argument)))
        found.set("distinct", quantifier == "DISTINCT")
        return self._parse_respect_or_ignore_nulls(found) or found

    def _parse_respect_or_ignore_nulls(self, this: exp.Expr | None) -> exp.Expr | None:
        if self.accept("IGNORE NULLS", "RESPECT NULLS") == "IGNORE NULLS":
            function = this and this.find(nodes.Call)
            (function or self.fail("expected a function before this")).set("ignore_nulls", True)
        return this

    def argument(self) -> exp.Expr | None:
        if self.word(1).key == "=>":
            key = self.name()
            self._advance()
            return nodes.Named(key=key, this=self.value())
        if names := self._try_parse(self._lambda_head):
            return nodes.Lambda(names=names, this=self.value())
        value = self.value()
        return value if self.sees("IGNORE NULLS", "RESPECT NULLS") else self._parse_alias(value)

    def _lambda_head(self) -> Any:
        if not self.sees("(") and self.word(1).key != "->":
            return None
        names = self.names()
        return names if self.accept("->") else None

    def _between(self, value: exp.Expr) -> exp.Expr:
        low = self._parse_bitwise()
        self.expect("AND")
        if not all(map(_can_be_repeated, value.find_all(nodes.Call))):
            return call("between", value, low, self._parse_bitwise())
        made = call("and", call(">=", value, low), call("<=", value, self._parse_bitwise()))
        made.meta["spelling"] = "SQL BETWEEN"
        return made

    def _in(self, value: exp.Expr) -> exp.Expr:
        if query := self.wrapped_query():
            values = value.expressions if isinstance(value, exp.Tuple) else [value]
            return nodes.Nested(this=query, use="IN", expressions=values)
        choices = self.listed(self.value) or self.fail("IN needs at least one value")
        rows = [value, *choices]
        if all(isinstance(row, exp.Tuple) for row in rows):
            if len({len(row.expressions) for row in rows}) > 1:
                self.fail("the rows of IN differ in length")
            tests = [_alike(value, row) for row in choices]
            return exp.Paren(this=exp.Any(this=exp.Tuple(expressions=tests)))
        return call("in", value, *choices)

    def _like(self, function: str, value: exp.Expr) -> exp.Expr:
        if self.word(1).key == "(" and (quantifier := self.accept("ANY", "SOME", "ALL")):
            tests = [call(function, value, pattern) for pattern in self.listed(self.value)]
            kind = exp.All if quantifier == "ALL" else exp.Any
            return kind(this=exp.Tuple(expressions=tests or self.fail("expected a pattern")))
        pattern = self._parse_bitwise()
        escape = [self._parse_unary()] if self.accept("ESCAPE") else []
        return call(function, value, pattern, *escape)

    def _negate_range(self, this: exp.Expr | None = None) -> exp.Expr | None:
        if isinstance(this, exp.All | exp.Any):  # NOT LIKE ANY negates each test
            tests = [call("not", test) for test in this.this.expressions]
            return type(this)(this=exp.Tuple(expressions=tests))
        return call("not", this)

    def _parse_is(self, this: exp.Expr | None) -> exp.Expr | None:
        negated = bool(self.accept("NOT"))
        what = self.expect("NULL", "UNKNOWN", "TRUE", "FALSE", "DISTINCT FROM")
        if what in ("NULL", "UNKNOWN"):
            return call("isNotNull" if negated else "isNull", this)
        if what == "DISTINCT FROM":
            same, negated = call("<=>", this, self._parse_bitwise()), not negated
        else:
            same = call("<=>", this, constant(what == "TRUE"))
        return call("not", same) if negated else same


def _can_be_repeated(part: exp.Expr) -> bool:
    """Not a call that may vary, nor a BETWEEN, whose own operand would double at each level."""
    name = part.args["function"].lower()
    is_own = name in BUILT_IN or not name.isidentifier()
    return is_own and name not in _NOT_REPEATED and "spelling" not in part.meta
