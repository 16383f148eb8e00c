"""SQL for values of each type: columns of the sample table, and literals."""

# ruff: noqa: E501

from pyspark.sql import types as T

from assay.engine.spark_compat.signatures.kinds import kind_named

_INT, _TEXT, _DOUBLE = T.IntegerType(), T.StringType(), T.DoubleType()
_PAIR = T.StructType().add("a", _INT).add("b", _TEXT)

# Each type's columns, and then its literals.
# fmt: off
VALUES = {
    _TEXT: (["word", "s", "day"], ["'abc'", "'12'", "''", "'2024-03-01'"]),
    T.BinaryType(): (["raw"], ["X'6162FF'"]),
    T.BooleanType(): (["flag"], ["true", "false"]),
    T.ByteType(): (["tiny"], ["2Y"]),
    T.ShortType(): (["few"], ["3S"]),
    _INT: (["qty", "part"], ["0", "1", "3", "-2"]),
    T.LongType(): (["big"], ["2L"]),
    T.FloatType(): (["ratio"], ["1.5F"]),
    _DOUBLE: (["x"], ["2.5D", "0.25D"]),
    T.DecimalType(10, 2): (["price"], ["1.5", "0.075"]),
    T.DecimalType(38, 18): (["wide"], ["CAST(2.5 AS DECIMAL(38,18))"]),
    T.DateType(): (["d"], ["DATE'2024-03-05'"]),
    T.TimestampType(): (["ts"], ["TIMESTAMP'2024-03-05 10:15:00.5'"]),
    T.TimestampNTZType(): (["wall"], ["TIMESTAMP_NTZ'2024-11-03 01:30:00'"]),
    T.TimeType(): (["make_time(part * 3, id, part * 1.25)"], ["TIME'10:15:00.5'"]),
    T.DayTimeIntervalType(): (
        ["(wall - TIMESTAMP_NTZ'2024-01-01 00:00:00')", "(d - DATE'2024-01-01')"],
        ["INTERVAL '1 02:03:04.5' DAY TO SECOND", "INTERVAL 90 MINUTES", "INTERVAL '-2' DAY"],
    ),
    T.YearMonthIntervalType(): (
        ["make_ym_interval(few, part)"], ["INTERVAL '1-2' YEAR TO MONTH", "INTERVAL -3 MONTHS", "INTERVAL 2 YEARS"],
    ),
    T.CalendarIntervalType(): (["make_interval(0, few, 0, part)"], ["make_interval(1, 2, 0, 3, 4)"]),
    T.VariantType(): (["try_parse_json(doc)"], ["parse_json('{\"a\": 1}')"]),
    T.ArrayType(_TEXT): (["tags"], ["array('b', 'a')"]),
    T.ArrayType(_INT): (["nums"], ["array(3, 1, NULL)"]),
    T.ArrayType(_DOUBLE): (["xs"], ["array(0.5D, 2D)"]),
    T.ArrayType(T.ArrayType(_INT)): (["grid"], ["array(array(1), array(2, 3))"]),
    T.ArrayType(_PAIR): (["pairs"], ["array(named_struct('a', 1, 'b', 'x'))"]),
    T.MapType(_TEXT, _INT): (["counts"], ["map('c', 1, 'd', NULL)"]),
    T.MapType(_INT, _TEXT): (["labels"], ["map(5, 'a')"]),
    _PAIR: (["pair"], ["named_struct('a', 1, 'b', 'x')"]),
    T.NullType(): (["NULL"], ["NULL"]),
}
# fmt: on


def types_of(kinds):
    """The sample's types that any of these kinds takes as they are."""
    if "any" in kinds:
        return list(VALUES)
    takers = [kind_named(kind) for kind in kinds if kind != "lambda"]
    return [it for it in VALUES if any(kind.takes(it) for kind in takers)]


def value_of(data_type, chance, constant=False):
    columns, literals = VALUES[data_type]
    return chance.choice(literals if constant or chance.random() < 0.2 else columns)
