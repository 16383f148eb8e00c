"""Makes calls from the list of signatures, as SQL and as DataFrame code."""

import ast
import re
from dataclasses import dataclass
from functools import cache

from pyspark.sql import functions

from assay.engine.spark_compat.signatures.kinds import TYPES
from assay.engine.spark_compat.signatures.parse import Signature, signatures
from differential.families import FAMILIES, gathered
from differential.operands import VALUES, types_of, value_of

# The query that a family's calls stand in. That of any other family is a plain SELECT.
_SHAPES = {
    "aggregates": "aggregate",
    "windows": "window",
    "generators": "generator",
    "time_windows": "generator",
}
_ORDER = "PARTITION BY id % 4 ORDER BY id"
_FRAMES = [
    _ORDER,
    f"{_ORDER} ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING",
    f"{_ORDER} ROWS BETWEEN 2 PRECEDING AND CURRENT ROW",
    f"{_ORDER} ROWS BETWEEN 1 FOLLOWING AND 2 FOLLOWING",
    f"{_ORDER} ROWS BETWEEN CURRENT ROW AND UNBOUNDED FOLLOWING",
    f"{_ORDER} ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING",
    f"{_ORDER} RANGE BETWEEN 10 PRECEDING AND 7 FOLLOWING",
]
_DISTINCT_VALUES = re.compile(r"F.expr\(.(collect_list|array_agg)\(DISTINCT")
_SHOWN = {k: v for it in FAMILIES.values() for k, v in getattr(it, "SHOWN", {}).items()}
_SLOT = re.compile(r"<(any|[a-z_]+(?:<[a-z_]+>)?)>")


@dataclass(frozen=True)
class Form:
    """One signature of one function."""

    name: str
    signature: Signature

    def __str__(self):
        return f"{self.name}({self.signature.text})"

    @property
    def shape(self):
        return _SHAPES.get(self.signature.family, "plain")

    @property
    def counts(self):
        """The numbers of arguments that it takes, as far as they are tried."""
        most = len(self.signature.parameters) + 3
        return [count for count in range(most) if self.signature.for_count(count) is not None]

    def choices(self, parameter):
        """The operands that are given for a parameter, if it needs other than any of its kinds."""
        given = getattr(FAMILIES[self.signature.family], "OPERANDS", {})
        named = given.get(f"{self.name}.{parameter.name}", given.get(parameter.name, []))
        return [*(f"'{literal}'" for literal in parameter.literals), *named]

    def operands(self, count, chance, depth=0):
        """In half the calls, parameters of the same kinds get the same type, as many must."""
        drawn, is_alike = {}, chance.random() < 0.5
        parameters = self.signature.for_count(count)
        return [self._operand(it, chance, depth, drawn if is_alike else {}) for it in parameters]

    def sql(self, operands):
        if spelling := self._spelling():
            return _formatted(spelling.partition(" ~ ")[0], operands)
        if self.name.isidentifier() or len(operands) > 2:
            return f"{self.name}({', '.join(operands)})"
        return f"({self.name} {operands[0]})" if len(operands) == 1 else self._infix(operands)

    def source(self, operands, chance, as_sql):
        """The shape of its query, and Python that makes the Column."""
        in_python = self._spelling().partition(" ~ ")[2]
        if as_sql or self.shape == "window" or not (in_python or hasattr(functions, self.name)):
            shape, sql = _with_clauses(self, self.sql(operands), chance)
            made = f"F.expr({sql!r})"
        else:
            given = [_in_python(operand, chance) for operand in operands]
            shape, made = self.shape, _formatted(in_python, given)
            made = made or f"F.{self.name}({', '.join(given)})"
        name = "collect_set" if _DISTINCT_VALUES.match(made) else self.name
        return shape, _SHOWN.get(name, "{}").format(made)

    def _operand(self, parameter, chance, depth, drawn):
        if choices := self.choices(parameter):
            return filled(chance.choice(choices), chance, depth)
        data_type = drawn.setdefault(parameter.kinds, chance.choice(types_of(parameter.kinds)))
        return _of_type(data_type, chance, depth, parameter.constant)

    def _infix(self, operands):
        return f"({f' {self.name} '.join(operands)})"

    def _spelling(self):
        return getattr(FAMILIES[self.signature.family], "SPELLINGS", {}).get(self.name, "")


@cache
def forms():
    return [Form(name, it) for name, listed in signatures().items() for it in listed]


def random_call(form, chance, depth):
    """Its operands may be calls too."""
    operands = form.operands(chance.choice(form.counts), chance, depth)
    return form.source(operands, chance, as_sql=chance.random() < 0.7)


def every_call(form, chance):
    """Calls that try each number of arguments, each option, and each type in each place.

    They include what the signature does not take, which finds the forms that only Spark takes.
    """
    for count in form.counts:
        for as_sql in (True, True, False, False):
            yield form.source(form.operands(count, chance), chance, as_sql)
    longest = min(form.counts[-1], len(form.signature.parameters) + 1)
    for at, parameter in enumerate(form.signature.for_count(longest)):
        choices = [filled(it, chance) for it in form.choices(parameter)]
        types = [] if choices else VALUES
        for operand in [
            *choices,
            "NULL",
            *(value_of(it, chance, parameter.constant) for it in types),
        ]:
            count = chance.choice([it for it in form.counts if it > at])
            operands = form.operands(count, chance)
            yield form.source([*operands[:at], operand, *operands[at + 1 :]], chance, as_sql=True)
    for extra in (
        ("1", "'a'", "true") if form.name.isidentifier() and form.shape != "window" else ()
    ):
        operands = form.operands(form.counts[-1], chance)
        yield form.source([*operands, extra], chance, as_sql=True)


def filled(template, chance, depth=0):
    return _SLOT.sub(lambda slot: _of_kinds([slot[1]], chance, depth), template)


def _with_clauses(form, sql, chance):
    """The query's shape, and the call with any OVER, DISTINCT or FILTER."""
    if form.shape == "window":
        return "window", f"{sql} OVER ({chance.choice([_ORDER] * 6 + _FRAMES)})"
    if form.shape != "aggregate":
        return form.shape, sql
    if chance.random() < 0.1:
        sql += " FILTER (WHERE id % 3 > 0)"
    if chance.random() < 0.4:
        return "window", f"{sql} OVER ({chance.choice(_FRAMES)})"
    if chance.random() < 0.25 and form.name not in gathered("WITHOUT_DISTINCT"):
        sql = sql.replace("(", "(DISTINCT ", 1)
    return "aggregate", sql


def _of_kinds(kinds, chance, depth):
    return _of_type(chance.choice(types_of(kinds)), chance, depth)


def _of_type(data_type, chance, depth, constant=False):
    if depth <= 0 or constant or not _giving(data_type) or chance.random() < 0.4:
        return value_of(data_type, chance, constant)
    form = chance.choice(_giving(data_type))
    return form.sql(form.operands(chance.choice(form.counts), chance, depth - 1))


@cache
def _giving(data_type):
    """The forms that can be an operand of this type. Their values must be exactly Spark's."""
    loose = gathered("VARYING") | gathered("INEXACT") | _SHOWN.keys()
    plain = [form for form in forms() if form.shape == "plain" and form.name not in loose]
    return [form for form in plain if TYPES.get(form.signature.result) == data_type]


def _formatted(spelling, operands):
    try:
        return spelling.format(*operands, rest=", ".join(operands[1:]))
    except IndexError:  # no call at all, and so Spark rejects it
        return "?"


def _in_python(operand, chance):
    """PySpark's functions take some arguments as Columns, and others as plain values."""
    try:
        value = ast.literal_eval({"true": "True", "false": "False"}.get(operand, operand))
    except (SyntaxError, ValueError):
        return f"F.expr({operand!r})"
    return repr(value) if chance.random() < 0.6 else f"F.lit({value!r})"
