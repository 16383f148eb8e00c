"""Finds a call's signature, and casts its arguments as Spark does. Without one, it is refused."""

from collections.abc import Sequence
from difflib import get_close_matches
from itertools import takewhile
from typing import Literal

from pyspark.sql.types import DataType

from assay.engine.spark_compat import types as t
from assay.engine.spark_compat.call import Call
from assay.engine.spark_compat.rules.casts import cast
from assay.engine.spark_compat.signatures.kinds import TYPES, kind_named
from assay.engine.spark_compat.signatures.parse import Parameter, Signature, signatures
from assay.engine.spark_compat.value import Value, lit
from assay.errors import UnsupportedError
from assay.logical import tree
from assay.logical.built_in import BUILT_IN

# The type that an argument must be cast to. True if it fits as it is, and False if it cannot.
Fit = DataType | Literal[True, False]

_UNTYPED = ("lambda_function", "named_argument_expression", "unresolved_star")


def matched(call: Call) -> tuple[Call, DataType | None]:
    """The call under the signature that needs the fewest casts, and its type if that says it."""
    if not (listed := signatures().get(call.name)):
        raise _unlisted(call.name)
    fitting = []
    for signature in listed:
        if (fits := _fits(signature, call.args)) is not None:
            fitting.append((signature, fits))
            if all(fit is True for fit in fits):
                break
    if not fitting:
        raise _refusal(call, listed)
    signature, fits = min(fitting, key=lambda pair: sum(fit is not True for fit in pair[1]))
    call = call.having(*(_cast(arg, fit, call) for arg, fit in zip(call.args, fits, strict=True)))
    return call, call.args[0].type if signature.result == "same" else TYPES.get(signature.result)


def _fits(signature: Signature, args: Sequence[Value]) -> list[Fit] | None:
    if (parameters := signature.for_count(len(args))) is None:
        return None
    fits = list(takewhile(lambda fit: fit is not False, map(_fit, parameters, args)))
    return fits if len(fits) == len(args) else None


def _fit(parameter: Parameter, arg: Value) -> Fit:
    form = tree.kind(arg.expr)
    if form in _UNTYPED:
        return {"lambda_function": "lambda", "unresolved_star": "any"}.get(form) in parameter.kinds
    if parameter.constant and (arg.volatile or not arg.is_constant):
        return False
    if "any" in parameter.kinds:  # no type is asked for, as that may cost a question to Sail
        return True
    if isinstance(arg.constant, str) and arg.constant.lower() in map(str.lower, parameter.literals):
        return True
    kinds = [kind_named(name) for name in parameter.kinds if name != "lambda"]
    if any(kind.takes(arg.type) for kind in kinds):
        return True
    return next((to for kind in kinds if (to := kind.implied(arg.type)) is not None), False)


def _cast(arg: Value, fit: Fit, call: Call) -> Value:
    if not isinstance(fit, DataType):
        return arg
    if (
        fit == t.INT
        and type(arg.constant) is int
        and t.is_integral(arg.type)
        and abs(arg.constant) < 2**31
    ):
        return lit(arg.constant)  # some functions need a literal
    return cast(arg, fit, call.mode)


def _unlisted(name: str) -> UnsupportedError:
    if name in BUILT_IN:
        return UnsupportedError(
            f"The function `{name}` is not supported on the embedded engine.",
            hint="It runs with a Spark cluster as the `engine`.",
        )
    close = get_close_matches(name, signatures(), n=1, cutoff=0.8)
    hint = f"Did you mean `{close[0]}`?" if close else ""
    return UnsupportedError(f"The function `{name}` is unknown or not supported.", hint=hint)


def _refusal(call: Call, listed: Sequence[Signature]) -> UnsupportedError:
    forms = " or ".join(f"({signature.text})" for signature in listed)
    return UnsupportedError(
        f"`{call.name}` cannot take ({', '.join(map(_described, call.args))}).",
        hint=f"It has been compared with Spark for {forms}.",
    )


def _described(arg: Value) -> str:
    if (form := tree.kind(arg.expr)) in _UNTYPED:
        return ("a lambda", "a named argument", "*")[_UNTYPED.index(form)]
    return arg.type.simpleString().upper()
