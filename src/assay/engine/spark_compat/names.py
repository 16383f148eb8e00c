"""The name that Spark gives to a column with no alias."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from pyspark.sql.connect.types import proto_schema_to_pyspark_data_type
from pyspark.sql.types import DataType, DateType, DayTimeIntervalType, MapType, NumericType

from assay.engine.spark_compat import spellings
from assay.logical import tree
from assay.logical.names import split_name
from assay.logical.tree import Expression

_COUNT_ROWS = ("row_number", "rank", "dense_rank", "percent_rank", "ntile")
_VARIABLE = "namedlambdavariable()"
_Frame = Expression.Window.WindowFrame

TypeOf = Callable[[Expression], DataType | None]


def column_name(expr: Expression, type_of: TypeOf = lambda _: None) -> str:
    """A few names depend on an operand's type."""
    if expr.HasField("alias"):
        return str(expr.alias.name[0])
    inner = uncast(expr)
    return _Printer(type_of)(inner if inner.HasField("unresolved_attribute") else expr)


def key_name(expr: Expression) -> str:
    """In `groupBy`, a cast of `df["x"]` is not named after the column."""
    return _Printer(lambda _: None)(expr)


def uncast(expr: Expression) -> Expression:
    while expr.HasField("cast"):
        expr = expr.cast.expr
    return expr


@dataclass(frozen=True)
class _Printer:
    type_of: TypeOf

    def __call__(self, expr: Expression) -> str:
        body = tree.body(expr)
        match tree.kind(expr):
            case "unresolved_attribute":
                return split_name(body.unparsed_identifier)[-1]
            case "literal":
                return spellings.literal(body)
            case "alias":
                return f"{self(body.expr)} AS {body.name[0]}"
            case "cast":
                return self._cast(expr)
            case "lambda_function" | "unresolved_named_lambda_variable":
                return self._lambda(expr)
            case "unresolved_extract_value" | "update_fields":
                return self._member(expr)
            case "window":
                return f"{self(body.window_function)} OVER ({self._window(body)})"
            case "subquery_expression":
                sought = ", ".join(self.each(expr))
                words = {body.SUBQUERY_TYPE_SCALAR: "scalarsubquery()"}
                words[body.SUBQUERY_TYPE_EXISTS] = "exists()"
                return words.get(body.subquery_type, f"({sought} IN (listquery()))")
            case "unresolved_function" | "call_function":
                return self._call(expr)
        return f"{getattr(body, 'function_name', '')}({', '.join(self.each(expr))})"

    def each(self, expr: Expression) -> list[str]:
        return list(map(self, tree.expressions(expr)))

    def _lambda(self, expr: Expression) -> str:
        if not expr.HasField("lambda_function"):
            return ".".join([_VARIABLE, *expr.unresolved_named_lambda_variable.name_parts[1:]])
        variables = [_VARIABLE] * len(expr.lambda_function.arguments)
        return f"lambdafunction({', '.join([*self.each(expr), *variables])})"

    def _member(self, expr: Expression) -> str:
        owner, *others = self.each(expr)
        if expr.HasField("update_fields"):
            return (
                f"update_fields({owner}, {f'WithField({others[0]})' if others else 'dropfield()'})"
            )
        read = expr.unresolved_extract_value
        is_text = read.extraction.literal.HasField("string")
        is_field = is_text and not isinstance(self.type_of(read.child), MapType)
        return f"{owner}.{others[0]}" if is_field else f"{owner}[{others[0]}]"

    def _cast(self, expr: Expression) -> str:
        cast = expr.cast
        to = cast.type_str or proto_schema_to_pyspark_data_type(cast.type).simpleString()
        if cast.expr.literal.WhichOneof("literal_type") in spellings.INTERVALS:
            return spellings.interval(cast.expr.literal, to.upper().removeprefix("INTERVAL "))
        if expr.common.origin.python_origin.fragment == "SQL LITERAL":
            return f"{to.upper().partition('(')[0]} '{self(cast.expr)}'"
        word = "TRY_CAST" if cast.eval_mode == cast.EVAL_MODE_TRY else "CAST"
        return self(cast.expr) if "<" in to else f"{word}({self(cast.expr)} AS {to.upper()})"

    def _call(self, call: Expression) -> str:
        name, given = tree.body(call).function_name.lower(), tree.expressions(call)
        spelling = call.common.origin.python_origin.fragment
        if spelling == "SQL BETWEEN":
            (value, low), (_, high) = map(self.each, given)
            return f"between({value}, {low}, {high})"
        if name in ("+", "-") and len(given) == 2 and (shifted := self._shifted(name, given)):
            return shifted
        name = "-" if spelling == "SQL -" else name
        return spellings.call(name, self.each(call), call.unresolved_function.is_distinct)

    def _shifted(self, sign: str, given: Sequence[Expression]) -> str | None:
        """A date or a time, moved by an interval or by days."""
        if given[0].HasField("literal") and not given[0].literal.HasField("date"):
            return None
        start = given[0]
        while start.unresolved_function.function_name in ("+", "-"):
            start = start.unresolved_function.arguments[0]
        if isinstance(self.type_of(start), NumericType):  # a long sum is not typed at each term
            return None
        first = self.type_of(given[0])
        if first is None or not first.typeName().startswith(("date", "timestamp")):
            return None
        second = self.type_of(given[1])
        if second is None or second.typeName().startswith(("date", "timestamp", "string")):
            return None
        one, other = map(self, given)
        if "interval" not in second.simpleString():
            return f"date_{'add' if sign == '+' else 'sub'}({one}, {other})"
        if isinstance(first, DateType) and second == DayTimeIntervalType(0, 0):
            days = f"extractansiintervaldays({other})"
            return f"date_add({one}, {days if sign == '+' else f'(- {days})'})"
        return f"{one} {sign} {other}"

    def _window(self, window: Expression.Window) -> str:
        clauses = []
        if window.partition_spec:
            clauses.append("PARTITION BY " + ", ".join(map(self, window.partition_spec)))
        if window.order_spec:
            clauses.append("ORDER BY " + ", ".join(map(self._order, window.order_spec)))
        return " ".join([*clauses, self._frame(window)])

    def _frame(self, window: Expression.Window) -> str:
        call, frame = window.window_function.unresolved_function, window.frame_spec
        if call.function_name in ("lag", "lead"):
            rows = int(self(call.arguments[1])) if call.arguments[1:] else 1
            edge = f"{-rows if call.function_name == 'lag' else rows} FOLLOWING"
            return f"ROWS BETWEEN {edge} AND {edge}"
        if window.HasField("frame_spec"):
            unit = "ROWS" if frame.frame_type == _Frame.FRAME_TYPE_ROW else "RANGE"
            start, end = self._edge(frame.lower, "PRECEDING"), self._edge(frame.upper, "FOLLOWING")
            return f"{unit} BETWEEN {start} AND {end}"
        unit = "RANGE" if window.order_spec and call.function_name not in _COUNT_ROWS else "ROWS"
        end = "CURRENT ROW" if window.order_spec else "UNBOUNDED FOLLOWING"
        return f"{unit} BETWEEN UNBOUNDED PRECEDING AND {end}"

    def _edge(self, edge: _Frame.FrameBoundary, far: str) -> str:
        if not edge.HasField("value"):
            return "CURRENT ROW" if edge.current_row else f"UNBOUNDED {far}"
        if edge.value.common.origin.python_origin.fragment == "SQL PRECEDING":
            return f"{self(edge.value).removeprefix('-')} PRECEDING"
        return f"{self(edge.value)} FOLLOWING"

    def _order(self, order: Expression.SortOrder) -> str:
        direction = "DESC" if order.direction == order.SORT_DIRECTION_DESCENDING else "ASC"
        nulls = "LAST" if order.null_ordering == order.SORT_NULLS_LAST else "FIRST"
        return f"{self(order.child)} {direction} NULLS {nulls}"
