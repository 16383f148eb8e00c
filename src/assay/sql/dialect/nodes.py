"""The kinds of syntax node that our dialect adds to sqlglot's."""

from sqlglot import exp


def _optional(names: str) -> dict[str, bool]:
    return dict.fromkeys(names.split(), False)


class Constant(exp.Expression):
    """`value` is a finished plan expression."""

    arg_types = _optional("value")


class Name(exp.Expression):
    """A column, field or table. `parts` is a tuple of strings; `bare` if nothing is quoted."""

    arg_types = _optional("parts bare")


class Star(exp.Expression):
    arg_types = _optional("parts without")


class Call(exp.Expression):
    """A function or an operator, by the name that PySpark gives it."""

    arg_types = _optional("function expressions distinct ignore_nulls")


class Named(exp.Expression):
    """An argument written `key => value`."""

    arg_types = _optional("key this")


class Lambda(exp.Expression):
    arg_types = _optional("names this")


class Cast(exp.Expression):
    arg_types = _optional("this data_type lenient")


class Item(exp.Expression):
    """A field of a struct, or an item of an array or map."""

    arg_types = _optional("this key")


class JsonPath(exp.Expression):
    """`name` is the last key. Those in `any_case` were not in brackets, so match in any case."""

    arg_types = _optional("this path name any_case")


class Parameter(exp.Expression):
    """`key` is the name of a `:name`, or the number of a `?`."""

    arg_types = _optional("key")


class Nested(exp.Expression):
    """A query in an expression. `use` is SCALAR, EXISTS or IN; IN looks for `expressions`."""

    arg_types = _optional("this use expressions")


class Source(exp.Expression):
    """An item of FROM: a name, a call, a query or another source, with what follows it."""

    arg_types = _optional("this label columns streaming lateral options watermark joins pivots")


class Rows(exp.Expression):
    """A VALUES list."""

    arg_types = _optional("expressions label columns")


class LateralView(exp.Expression):
    arg_types = _optional("this outer label columns")


class Pivot(exp.Expression):
    arg_types = _optional("expressions keys choices label")


class Unpivot(exp.Expression):
    arg_types = _optional("value key choices keep_nulls label")


def call(function: str, *arguments: exp.Expr | None) -> Call:
    return Call(function=function, expressions=list(arguments))
