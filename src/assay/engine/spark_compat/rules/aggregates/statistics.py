"""Variance, covariance and what Spark derives from them.

Only the variance and the covariance come from Sail. Its others mishandle NaN or sliding frames, and
its `corr` loses every digit where the values lie far from zero, as timestamps do.
"""

from dataclasses import replace

from assay.engine.spark_compat import types as t
from assay.engine.spark_compat.call import Call, Family
from assay.engine.spark_compat.rowwise import groups
from assay.engine.spark_compat.rules.aggregates.frames import slides, values_of
from assay.engine.spark_compat.rules.aggregates.sums import mean
from assay.engine.spark_compat.rules.arithmetic import operate, with_plain_nan
from assay.engine.spark_compat.rules.nested.containers import normalized
from assay.engine.spark_compat.slow_path import on_arrays
from assay.engine.spark_compat.value import Operand, Value, holds, null, sail, when

RULES = Family()


@RULES.rule("std stddev stddev_samp stddev_pop variance var_samp var_pop")
def spread(call: Call) -> Value:
    (number,) = call.args
    if call.distinct:
        number = normalized(number)
    variance = _covariance(call, number, number, of_sample=not call.name.endswith("_pop"))
    return with_plain_nan(_double("sqrt", variance) if call.name.startswith("std") else variance)


@RULES.rule("covar_pop covar_samp")
def covariance(call: Call) -> Value:
    y, x = _pairs(call)
    return with_plain_nan(_covariance(call, y, x, of_sample=call.name == "covar_samp"))


@RULES.rule("corr")
def correlation(call: Call) -> Value:
    y, x = _pairs(call)
    scale = _double("sqrt", _double("*", _covariance(call, y, y), _covariance(call, x, x)))
    quotient = operate(Call("/", [_covariance(call, y, x), scale], call.mode, call.type_of))
    return when(holds(">", call.like("count", t.LONG, x), 1), quotient)


@RULES.rule("skewness kurtosis")
def shape(call: Call) -> Value:
    (number,) = call.args
    listed = values_of(call, normalized(number) if call.distinct else number)
    function = groups.skewness if call.name == "skewness" else groups.kurtosis
    return with_plain_nan(on_arrays(function, t.DOUBLE, listed))


@RULES.rule("regr_count")
def count_pairs(call: Call) -> Value:
    return call.like("count", t.LONG, _pairs(call)[0])


@RULES.rule("regr_avgx regr_avgy")
def mean_of_pairs(call: Call) -> Value:
    y, x = _pairs(call)
    return _mean(call, x if call.name == "regr_avgx" else y)


@RULES.rule("regr_sxx regr_sxy regr_syy")
def sum_of_products(call: Call) -> Value:
    y, x = _pairs(call)
    one, other = (x if letter == "x" else y for letter in call.name[-2:])
    return with_plain_nan(
        _double("*", _covariance(call, one, other), call.like("count", t.LONG, x))
    )


@RULES.rule("regr_slope regr_intercept regr_r2")
def regression(call: Call) -> Value:
    y, x = _pairs(call)
    both, of_x = _covariance(call, y, x), _covariance(call, x, x)
    made = _double("/", both, _nonzero(of_x))
    if call.name == "regr_intercept":
        made = _double("-", _mean(call, y), _double("*", made, _mean(call, x)))
    if call.name == "regr_r2":
        of_y = _covariance(call, y, y)
        r = _double("/", both, _nonzero(_double("sqrt", _double("*", of_x, of_y))))
        made = when(
            *(holds("==", of_x, 0.0), null(t.DOUBLE)),
            *(holds("==", of_y, 0.0), 1.0),
            _double("*", r, r),
        )
    return with_plain_nan(made)


def _pairs(call: Call) -> tuple[Value, Value]:
    """Both arguments, each NULL wherever the other is."""
    if call.distinct:
        raise call.refusal("with DISTINCT", "Select the distinct pairs in a subquery.")
    y, x = call.args
    return when(holds("isnotnull", x), y), when(holds("isnotnull", y), x)


def _covariance(call: Call, one: Value, other: Value, *, of_sample: bool = False) -> Value:
    """The two must be NULL in the same rows."""
    if slides(call) or call.distinct:
        arrays = [values_of(call, it) for it in ([one] if one is other else [one, other])]
        function = groups.sample_covariance if of_sample else groups.covariance
        return on_arrays(function, t.DOUBLE, *arrays)
    ending = "samp" if of_sample else "pop"
    if one is other:
        made = call.like(f"var_{ending}", t.DOUBLE, one)
    else:
        made = call.like(f"covar_{ending}", t.DOUBLE, one, other)
    # Sail gives 0 for a single value, even if it is NaN or infinite. Times zero, those are NaN.
    zero = _double("*", _double("*", one, 0.0), other)
    return _double("+", made, call.like("sum", t.DOUBLE, zero))


def _mean(call: Call, number: Value) -> Value:
    return mean(replace(call, name="avg", args=[number]))


def _nonzero(divisor: Value) -> Value:
    return _double("nullif", divisor, 0.0)


def _double(name: str, *operands: Operand) -> Value:
    return sail(name, t.DOUBLE, *operands)
