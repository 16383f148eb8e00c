"""How Spark prints a call or a literal in the name of a column."""

import pyarrow as pa

from assay.engine.python_values import value_of
from assay.engine.spark_compat.rowwise.numbers import float_text
from assay.logical.tree import Expression

INTERVALS = ("day_time_interval", "year_month_interval")
_CLOCK = pa.timestamp("us")
_UNITS = {
    "YEAR": (12, "", 1), "MONTH": (1, "-", 1), "DAY": (86_400_000_000, "", 1),
    "HOUR": (3_600_000_000, " ", 2), "MINUTE": (60_000_000, ":", 2), "SECOND": (1_000_000, ":", 2),
}  # fmt: skip
_INFIX = {
    **{sign: sign for sign in ("+", "-", "*", "/", "%", "<", "<=", ">", ">=", "=", "<=>")},
    **{sign: sign for sign in ("&", "|", "^", "div")},
    "==": "=",
    "and": "AND",
    "or": "OR",
}
_FORMS = {
    "not": "(NOT {})", "!": "(NOT {})", "-": "(- {})", "negative": "negative({})",
    "+": "(+ {})", "positive": "(+ {})", "!=": "(NOT ({} = {}))", "<>": "(NOT ({} = {}))",
    "isnull": "({} IS NULL)", "isnotnull": "({} IS NOT NULL)", "if": "(IF({}, {}, {}))",
    "like": "{} LIKE {}", "window": "window",
}  # fmt: skip
_CAPITALS = """acos acosh asin asinh atan atan2 atanh cbrt ceil cos cosh cot csc degrees dense_rank
e exp expm1 floor hypot log log10 log1p log2 percent_rank pi power radians rank regexp
regexp_like rlike sec signum sin sinh spark_partition_id sqrt tan tanh"""
_SPELT = {name: name.upper() for name in _CAPITALS.split()} | {
    "curdate": "current_date", "dateadd": "date_add", "random": "rand", "to_varchar": "to_char",
    "current_database": "current_schema", "make_timestamp_ltz": "make_timestamp",
}  # fmt: skip
_FORMS_BY_COUNT = {
    ("ceil", 2): "ceil({}, {})", ("floor", 2): "floor({}, {})", ("log", 1): "LOG(E(), {})",
    ("extract", 2): "extract({} FROM {})", ("datepart", 2): "datepart({} FROM {})",
    ("ltrim", 2): "TRIM(LEADING {} FROM {})", ("rtrim", 2): "TRIM(TRAILING {} FROM {})",
    ("trim", 2): "TRIM(BOTH {} FROM {})", ("replace", 2): "replace({}, {}, )",
    ("convert_timezone", 2): "convert_timezone(current_timezone(), {}, {})",
    ("unix_timestamp", 0): "unix_timestamp(current_timestamp(), yyyy-MM-dd HH:mm:ss)",
    ("raise_error", 1): "raise_error(USER_RAISED_EXCEPTION, map(errorMessage, {}))",
}  # fmt: skip
# The arguments of the longest form, of which Spark fills in those at the end.
_FILLED = {
    "make_interval": "0|0|0|0|0|0|0.000000", "try_make_interval": "0|0|0|0|0|0|0.000000",
    "make_dt_interval": "0|0|0|0.000000", "make_ym_interval": "0|0", "mask": "|X|x|n|NULL",
    "str_to_map": "|,|:", "lpad": "|| ", "rpad": "|| ", "sentences": "||", "current_time": "6",
    "aes_encrypt": "||GCM|DEFAULT||", "aes_decrypt": "||GCM|DEFAULT|", "vector_norm": "|2.0",
    "try_aes_decrypt": "||GCM|DEFAULT|", "vector_normalize": "|2.0", "listagg": "|NULL",
}  # fmt: skip
# The arguments that Spark fills in, by the number that were given.
_DEFAULTS = {
    ("round", 1): "0", ("bround", 1): "0", ("split", 2): "-1", ("regexp_replace", 3): "1",
    ("regexp_extract", 2): "1", ("substring", 2): "2147483647", ("substr", 2): "2147483647",
    ("unix_timestamp", 1): "yyyy-MM-dd HH:mm:ss", ("from_unixtime", 1): "yyyy-MM-dd HH:mm:ss",
    ("percentile_approx", 2): "10000", ("approx_percentile", 2): "10000", ("percentile", 2): "1",
    ("lag", 1): "1, NULL", ("lag", 2): "NULL", ("lead", 1): "1, NULL", ("lead", 2): "NULL",
    ("months_between", 2): "true", ("locate", 2): "1", ("sort_array", 1): "true",
}  # fmt: skip
_SHOWN_ARGUMENTS = {"from_json": 1, "to_json": 1, "first": 1, "last": 1, "any_value": 1}
_SHOWN_ARGUMENTS |= {"from_csv": 1, "schema_of_csv": 1, "schema_of_json": 1, "ilike": 2}
_SHOWN_ARGUMENTS |= {"variant_get": 2, "try_variant_get": 2, "uuid": 0}


def call(name: str, args: list[str], distinct: bool) -> str:
    args = args[: _SHOWN_ARGUMENTS.get(name)]
    if name in _INFIX and len(args) == 2:
        return f"({args[0]} {_INFIX[name]} {args[1]})"
    if form := _FORMS_BY_COUNT.get((name, len(args)), _FORMS.get(name)):
        return form.format(*args)
    if name == "in":
        return f"({args[0]} IN ({', '.join(args[1:])}))"
    if name == "when":
        branches = [f"WHEN {args[at - 1]} THEN {args[at]}" for at in range(1, len(args), 2)]
        return f"CASE {' '.join(branches)}{f' ELSE {args[-1]}' if len(args) % 2 else ''} END"
    if default := _DEFAULTS.get((name, len(args))):
        args.append(default)
    if name in _FILLED:
        args += _FILLED[name].split("|")[len(args) :]
    return f"{_SPELT.get(name, name)}({'DISTINCT ' * distinct}{', '.join(args)})"


def literal(given: Expression.Literal) -> str:
    field = given.WhichOneof("literal_type") or "null"
    value = getattr(given, field)
    match field:
        case "null":
            return "NULL"
        case "boolean":
            return str(value).lower()
        case "double" | "float":
            return float_text(value, single=field == "float")
        case "decimal":
            return str(value.value)
        case "date":
            return f"DATE '{value_of(pa.scalar(value, pa.date32()))}'"
        case "timestamp":
            return f"TIMESTAMP '{value_of(pa.scalar(value, _CLOCK))}'"
        case "timestamp_ntz":
            return f"TIMESTAMP_NTZ '{value_of(pa.scalar(value, _CLOCK))}'"
        case "binary":
            return f"X'{value.hex().upper()}'"
        case "day_time_interval" | "year_month_interval":
            return interval(given, "DAY TO SECOND" if field.startswith("day") else "YEAR TO MONTH")
    return str(value)


def interval(given: Expression.Literal, units: str) -> str:
    amount = given.day_time_interval or given.year_month_interval
    words, rest, text = list(_UNITS), abs(amount), "-" * (amount < 0)
    first, last = words.index(units.split()[0]), words.index(units.split()[-1])
    for unit in words[first : last + 1]:
        size, mark, digits = _UNITS[unit]
        whole, rest = divmod(rest, size)
        text += f"{mark * (unit != words[first])}{whole:0{digits}}"
    fraction = f".{rest:06}".rstrip("0") if rest and words[last] == "SECOND" else ""
    return f"INTERVAL '{text}{fraction}' {units}"
