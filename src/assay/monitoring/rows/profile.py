"""Statistics of each column of a table."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from tempfile import TemporaryDirectory
from typing import Any

import duckdb
import pyarrow as pa
from pyspark.sql import types as T

from assay.engine.python_values import records_of
from assay.lake.state import TableState
from assay.lake.store import Store
from assay.monitoring.rows.stored_rows import batches, sample

QUANTILES = (0.05, 0.25, 0.5, 0.75, 0.95)
_TOP = 5
_BINS = 20
_TIMES = T.TimestampType | T.TimestampNTZType | T.DateType


@dataclass
class Profile:
    column: str
    type: str
    rows: int
    nulls: int
    distinct: int
    min: Any = None
    max: Any = None
    quantiles: dict[str, Any] = field(default_factory=dict)
    top: list[dict[str, Any]] = field(default_factory=list)
    histogram: list[dict[str, Any]] = field(default_factory=list)
    """Bins of equal width, each with the least and the greatest value that is in it."""


def profiles(store: Store, table: TableState, most_rows: int | None = None) -> Iterator[Profile]:
    """Exact, for all rows or for a sample of `most_rows`. What does not fit in memory spills."""
    sampled = sample(store, table, most_rows) if most_rows else None
    with TemporaryDirectory() as folder, _connect(folder) as database:
        for own in table.visible_schema():
            if sampled is None:
                parts = batches(store, table, table.files_of(), [own.name])
                first = next(parts)
                values = pa.RecordBatchReader.from_batches(first.schema, parts)
            else:
                values = sampled.select([own.name])
            database.register("stored", values)
            database.execute(
                "CREATE OR REPLACE TEMP TABLE counted AS "
                "SELECT value, count(*) AS n FROM stored AS t(value) GROUP BY value"
            )
            yield _profile(database, own)


def _connect(folder: str) -> duckdb.DuckDBPyConnection:
    settings = {"temp_directory": folder, "memory_limit": "1GB"}
    database = duckdb.connect(config={**settings, "autoinstall_known_extensions": False})
    database.execute("SET TimeZone = 'UTC'")
    return database


def _profile(database: duckdb.DuckDBPyConnection, own: T.StructField) -> Profile:
    def ask(query: str) -> list[dict[str, Any]]:
        return records_of(database.sql(query).to_arrow_table(), None)

    (counts,) = ask("""
        SELECT coalesce(sum(n), 0)::BIGINT AS rows, count(value) AS "distinct",
            coalesce(sum(n) FILTER (value IS NULL), 0)::BIGINT AS nulls
        FROM counted""")
    profile = Profile(own.name, own.dataType.simpleString(), **counts)
    database.execute("DELETE FROM counted WHERE value IS NULL")
    profile.top = ask(f"SELECT value, n AS rows FROM counted ORDER BY n DESC, value LIMIT {_TOP}")
    if not profile.distinct or not isinstance(own.dataType, T.AtomicType):
        return profile
    (ends,) = ask("SELECT min(value) AS least, max(value) AS most FROM counted")
    profile.min, profile.max = ends["least"], ends["most"]
    if isinstance(own.dataType, T.NumericType | _TIMES):
        filled = profile.rows - profile.nulls
        picks = (
            f"min(value) FILTER (reached >= {q} * {filled}) AS p{q * 100:.0f}" for q in QUANTILES
        )
        (profile.quantiles,) = ask(f"""
            SELECT {", ".join(picks)}
            FROM (SELECT value, sum(n) OVER (ORDER BY value) AS reached FROM counted)""")
        number = "epoch(value)" if isinstance(own.dataType, _TIMES) else "value::DOUBLE"
        profile.histogram = _all_bins(ask(_HISTOGRAM.format(number=number, bins=_BINS)))
    return profile


# Halves, as the distance between two doubles may be no double.
_HISTOGRAM = """
    WITH placed AS (SELECT value, n, {number} / 2 AS x FROM counted WHERE isfinite({number})),
    ends AS (SELECT min(x) AS low, nullif(max(x) - min(x), 0) AS span FROM placed)
    SELECT least(floor(coalesce((x - low) / span, 0) * {bins}), {bins} - 1)::INT AS bin,
        min(value) AS low, max(value) AS high, sum(n)::BIGINT AS rows
    FROM placed, ends GROUP BY bin"""


def _all_bins(filled: list[dict[str, Any]]) -> list[dict[str, Any]]:
    by_number = {one.pop("bin"): one for one in filled}
    empty = {"low": None, "high": None, "rows": 0}
    return [by_number.get(number, empty) for number in range(max(by_number, default=-1) + 1)]
