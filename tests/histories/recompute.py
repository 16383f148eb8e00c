"""What each table must hold: its SQL, run whole on the model's rows, in a session of its own.

Nothing here plans an update or opens the lake's journal.
"""

import math
import re
from collections import Counter

import pyarrow.parquet as pq
from deltalake import DeltaTable
from pyspark.sql.pandas.types import from_arrow_schema

from assay.engine.engine import Engine
from assay.logical import build, tree
from assay.logical.names import parse_name
from assay.sql.lower import lower


class Recompute:
    def __init__(self, zone):
        self.engine = Engine({"spark.sql.session.timeZone": zone})
        self.expected = {}
        self._relations = {}
        self._plans = {}
        self._inputs = {}

    def give(self, name, rows, schema=None):
        expected = Rows(rows)
        if self.expected.get(name) != expected:
            schema = schema or from_arrow_schema(rows.schema, prefer_timestamp_ntz=True)
            self.expected[name], self._relations[name] = expected, build.local(rows, schema)

    def compute(self, name, sql, reads):
        """Unless its text and the rows of all that it reads are as they were."""
        sql = re.sub(r"STREAM\((\w+)\)", r"\1", sql)
        inputs = [sql, *(self.expected.get(table) for table in sorted(reads))]
        if self._inputs.get(name) == inputs:
            return
        if sql not in self._plans:
            text = tree.Relation()
            text.sql.query = sql
            self._plans[sql] = lower(text, lambda part: self.engine.schema(self._bound(part)))
        plan = self._bound(self._plans[sql])
        self.give(name, self.engine.collect(plan), self.engine.schema(plan))
        self._inputs[name] = inputs

    def _bound(self, plan):
        def rows(node):
            if not (written := node.read.named_table.unparsed_identifier):
                return None
            (name,) = parse_name(written)
            return build.named(self._relations[name], name)

        return tree.rewrite(plan, rows)


class Rows(Counter):
    """In no order, with the names of their columns, and floats less their last digits."""

    def __init__(self, *tables):
        super().__init__(_plain(row) for table in tables for row in table.to_pylist())

    def difference(self, expected):
        wrong = {"lacks": Counter.__sub__(expected, self), "has": Counter.__sub__(self, expected)}
        return [
            f"{how} {count} of {row}" for how, rows in wrong.items() for row, count in rows.items()
        ]


def stored(location):
    """As any reader of Delta tables finds them."""
    table = DeltaTable(location)
    names = [field.name for field in table.schema().fields]
    return Rows(
        *(pq.ParquetFile(path).read(names, use_threads=False) for path in table.file_uris())
    )


def _plain(value):
    if isinstance(value, dict):
        return tuple((name, _plain(own)) for name, own in value.items())
    if isinstance(value, list | tuple):
        return tuple(map(_plain, value))
    if isinstance(value, float):
        # The shift keeps round numbers away from where rounding could go either way.
        return "NaN" if math.isnan(value) else round(value + math.pi * 1e-7, 5)
    return value
