"""Follows a group's key down to a stored column, so that files can be skipped by its range."""

from dataclasses import dataclass, replace
from datetime import date, datetime, timedelta

from pyspark.sql.types import DateType, IntegralType, StringType, TimestampNTZType, TimestampType

from assay.lake.parquet.footers import as_bound
from assay.lake.state import Bound
from assay.logical import driving_path, operators, tree
from assay.logical.event_time import delay_of, watermark_below
from assay.logical.functions import function_name
from assay.logical.names import parse_name
from assay.logical.resolver import Resolver
from assay.logical.scans import Scan, scan_of
from assay.logical.tree import Expression, Relation

_TIMES = (DateType, TimestampType, TimestampNTZType)
# How far a time may lie from what it is cut down to. A day more allows for any time zone.
_UNITS = {
    "second": 0,
    "minute": 0,
    "hour": 0,
    "day": 1,
    "week": 7,
    "month": 31,
    "quarter": 92,
    "year": 366,
}


@dataclass(frozen=True)
class KeyColumn:
    name: str
    is_time: bool
    is_date: bool
    is_zoned: bool
    slack: timedelta

    def for_windows(self) -> "KeyColumn":
        """A window's ends are kept in UTC, which a local time may lie a day away from."""
        return self if self.is_zoned else replace(self, slack=self.slack + timedelta(days=1))

    def bounds(self, low: Bound, high: Bound) -> tuple[Bound, Bound] | None:
        """The range of the stored column in rows whose key lies between these."""
        if not self.is_time:
            return low, high
        try:
            ends = [
                datetime.fromisoformat(str(low)) - self.slack,
                datetime.fromisoformat(str(high)) + self.slack,
            ]
        except OverflowError:
            return None
        values: list[date] = [end.date() if self.is_date else end for end in ends]
        return str(as_bound(values[0])), str(as_bound(values[1]))


def key_column(
    key: Expression, rows: Relation, resolver: Resolver, slack: timedelta = timedelta()
) -> KeyColumn | None:
    """The column of the one driving scan below `rows` that rises and falls with the key."""
    if key.HasField("unresolved_attribute"):
        *qualifiers, name = parse_name(key.unresolved_attribute.unparsed_identifier)
        known = {column.lower() for column in resolver(rows).names}
        if any(qualifier.lower() in known for qualifier in qualifiers):  # a struct's field
            return None
        # A name that the rows lack is an alias in the same SELECT, even if a stored column has it.
        return _below(name.lower(), rows, resolver, slack) if name.lower() in known else None
    if (cut := _cut_from(key)) is None:
        return None
    found = key_column(cut[0], rows, resolver, slack + cut[1])
    return found if found and found.is_time else None


def _cut_from(key: Expression) -> tuple[Expression, timedelta] | None:
    name, arguments = function_name(key), key.unresolved_function.arguments
    if key.cast.type.HasField("date"):
        return key.cast.expr, timedelta(days=2)
    if name in ("to_date", "date") and len(arguments) == 1:
        return arguments[0], timedelta(days=2)
    if name == "date_trunc" and (unit := arguments[0].literal.string.lower()) in _UNITS:
        return arguments[1], timedelta(days=_UNITS[unit] + 1)
    return None


def _below(name: str, node: Relation, resolver: Resolver, slack: timedelta) -> KeyColumn | None:
    kind = tree.kind(node)
    if scan := scan_of(node):
        return _stored(name, scan, slack)
    if kind == "join":
        shared = {column.lower() for column in node.join.using_columns}
        theirs = {column.lower() for column in resolver(driving_path.other_side(node)).names}
        if name in theirs and (name not in shared or _types_differ(name, node, resolver)):
            return None
    elif kind in operators.PROJECTS:
        items = [*node.with_columns.aliases, *(item.alias for item in node.project.expressions)]
        if made := [item for item in items if name in map(str.lower, item.name)]:
            alone = len(made) == 1 and [n.lower() for n in resolver(node).names].count(name) == 1
            return (
                key_column(made[0].expr, tree.body(node).input, resolver, slack) if alone else None
            )
        if any(not _is_plain(item) for item in node.project.expressions):
            return None
    elif kind == "deduplicate":  # a row's earlier copies must lie in the range too
        if (reach := _reach_of_copies(name, node)) is None:
            return None
        slack += reach
    elif kind not in operators.KEEPS_RANGES:
        return None
    return _below(name, driving_path.below(node)[0], resolver, slack)


def _stored(name: str, scan: Scan, slack: timedelta) -> KeyColumn | None:
    field = next((field for field in scan.schema if field.name.lower() == name), None)
    if field is None or not isinstance(field.dataType, (*_TIMES, IntegralType, StringType)):
        return None
    own = field.dataType
    return KeyColumn(
        field.name, isinstance(own, _TIMES), own == DateType(), own == TimestampType(), slack
    )


def _reach_of_copies(name: str, node: Relation) -> timedelta | None:
    """How far apart the column's values may be in two rows of which one is dropped."""
    keys = node.deduplicate.column_names
    if not keys or name in map(str.lower, keys):
        return timedelta()
    if not node.deduplicate.within_watermark:
        return None
    watermark = watermark_below(node)
    if watermark.with_watermark.event_time.lower() != name:
        return None
    return delay_of(watermark) + timedelta(hours=2)  # a local clock may have been put forward


def _is_plain(item: Expression) -> bool:
    """Whether a column that it makes is known by its name: a cast or a field would hide one."""
    if item.HasField("unresolved_attribute"):
        return "." not in item.unresolved_attribute.unparsed_identifier
    return item.HasField("alias") or (
        item.HasField("unresolved_star") and not item.unresolved_star.unparsed_target
    )


def _types_differ(name: str, join: Relation, resolver: Resolver) -> bool:
    types = {
        f.dataType for side in tree.inputs(join) for f in resolver(side) if f.name.lower() == name
    }
    return len(types) > 1
