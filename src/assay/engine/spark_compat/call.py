"""What a rule is given: one call, with its arguments already rewritten."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from pyspark.sql.types import DataType

from assay.engine.spark_compat.operands import Beforehand, told_apart
from assay.engine.spark_compat.value import Operand, Value, lit, sail
from assay.errors import CodeError, UnsupportedError
from assay.logical.aggregates import AGGREGATES
from assay.logical.tree import Expression

_TWO_OPERANDS = ("corr", "covar_pop", "covar_samp", "max_by", "min_by")


@dataclass(frozen=True)
class Mode:
    """The settings that change an answer."""

    ansi: bool
    zone: str


@dataclass(frozen=True)
class Call:
    name: str
    args: Sequence[Value]
    mode: Mode
    type_of: Callable[[Expression, Sequence[Value]], DataType]
    """Asks Sail for the type of an expression with these direct parts."""
    distinct: bool = False
    window: Expression.Window | None = None
    beforehand: Beforehand | None = None
    joins: bool = False
    """The call is in a join or above one, and so may become a part of its condition."""

    @property
    def types(self) -> list[DataType]:
        return [arg.type for arg in self.args]

    def having(self, *args: Value) -> "Call":
        return replace(self, args=args)

    def operand(self, value: Value) -> Value:
        """An operand of an aggregate, in a form that may be repeated."""
        if self.window is not None:
            return value if value.nodes == 1 else self.column_for(value)
        return self.beforehand.operand_for(value) if self.beforehand else value

    def native(self, data_type: DataType | None = None) -> Value:
        """This call as Sail answers it."""
        return self.like(self.name, data_type, *self.args)

    def like(self, name: str, data_type: DataType | None, *args: Operand) -> Value:
        """Another of Sail's functions, with this call's DISTINCT and OVER."""
        parts = [lit(arg) for arg in args]
        if self.window is not None or name in AGGREGATES:
            operands = 2 if name in _TWO_OPERANDS else 1
            parts[:operands] = (told_apart(self.operand(it)) for it in parts[:operands])
        made = sail(name, data_type or (lambda: self.type_of(made.expr, parts)), *parts)
        made.expr.unresolved_function.is_distinct = self.distinct
        if self.window is None and self.beforehand and name in AGGREGATES:
            return self.beforehand.result_for(made)
        if self.window is None:
            return made
        over = Expression()
        over.window.CopyFrom(self.window)
        over.window.window_function.CopyFrom(made.expr)
        return self.column_for(Value(over, lambda: made.type, [made]))

    def column_for(self, value: Value) -> Value:
        """Sail loses a window that stands inside a lambda, or in a CASE that it simplifies."""
        if self.beforehand is None or self.beforehand.is_aggregate:
            raise CodeError(f"`{self.name}` cannot run over a window in this place.")
        return self.beforehand.column_for(value)

    def mismatch(self) -> CodeError:
        given = ", ".join(each.simpleString().upper() for each in self.types)
        return CodeError(f"`{self.name}` cannot take ({given}).", hint="Cast its arguments.")

    def refusal(self, what: str, hint: str = "") -> UnsupportedError:
        return UnsupportedError(f"`{self.name}` {what} is not supported.", hint=hint)


Rule = Callable[[Call], Value]


class Family(dict[str, Rule]):
    """The rules of one file, by the names of the functions they answer for."""

    def rule(self, names: str) -> Callable[[Rule], Rule]:
        def register(rule: Rule) -> Rule:
            self.update(dict.fromkeys(names.split(), rule))
            return rule

        return register
