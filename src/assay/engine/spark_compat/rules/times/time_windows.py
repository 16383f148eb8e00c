"""Windows of time."""

from pyspark.sql.types import StructType

from assay.engine.spark_compat import types as t
from assay.engine.spark_compat.call import Call, Family
from assay.engine.spark_compat.rowwise import interval_text
from assay.engine.spark_compat.rowwise.moments import DAY
from assay.engine.spark_compat.rules.nested.containers import members_of
from assay.engine.spark_compat.rules.times.counts import count_of, from_count, long, plain
from assay.engine.spark_compat.value import Value
from assay.errors import CodeError

RULES = Family()


@RULES.rule("window")
def window(call: Call) -> Value:
    """A window over windows takes each at its last microsecond."""
    time, *lengths = call.args
    if isinstance(time.type, StructType):
        time = _last_instant(call.having(time))
    bounds = StructType().add("start", time.type).add("end", time.type)
    return call.having(time, *(long(_micros(it, call)) for it in lengths)).native(bounds)


def _last_instant(call: Call) -> Value:
    (bounds,) = call.args
    assert isinstance(bounds.type, StructType)
    if bounds.type.names != ["start", "end"] or bounds.type[1].dataType not in t.TIMESTAMPS:
        raise call.mismatch()
    end = members_of(bounds)[1]
    return from_count(plain("-", count_of(end), 1), end.type)


def _micros(length: Value, call: Call) -> int:
    if length.constant is None:
        raise call.refusal("with a length that is not a literal")
    if length.type != t.STRING:
        return int(length.constant)
    parts = interval_text.parse_calendar(length.constant)
    if parts is None or parts[0]:
        raise CodeError(
            f"`{length.constant}` is not a valid window duration.",
            hint="Write it as '10 minutes', in weeks or smaller units.",
        )
    return parts[1] * DAY + parts[2]
