"""Asks Assay or Spark for answers over the sample table, in a form to compare and store."""

import os
from copy import copy
from decimal import Decimal
from multiprocessing.connection import Client
from unittest.mock import patch

import pyarrow as pa
import pyarrow.parquet as pq
from pyspark.sql.pandas.types import from_arrow_schema, from_arrow_type

from assay.engine.engine import DEFAULTS
from assay.errors import AssayError, CodeError, UnsupportedError
from assay.logical.dataframes import plan_of
from differential.evaluation import collectable, evaluated
from differential.sample import sample_table
from differential.session import session_on


class Answers:
    """An answer is `{"names", "types", "rows"}`, or `{"error": invalid, refused or failed}`."""

    def to_query(self, source):
        """`source` is Python that makes a DataFrame from the table `t`."""
        raise NotImplementedError

    def to_columns(self, kind, sources, table="t"):
        """One answer for each Column. They share a query, unless one of them fails."""
        whole = self.to_query(query_of(kind, sources, table))
        if "error" not in whole:
            return [
                {
                    "names": [whole["names"][at]],
                    "types": [whole["types"][at]],
                    "rows": [row[at] for row in whole["rows"]],
                }
                for at in range(1, len(sources) + 1)
            ]
        if len(sources) == 1:
            return [whole]
        step = -(-len(sources) // 4)
        parts = (sources[at : at + step] for at in range(0, len(sources), step))
        return [answer for part in parts for answer in self.to_columns(kind, part, table)]


class SparksAnswers(Answers):
    def __init__(self, address, folder, conf=None):
        self._connection = Client(address)
        conf = DEFAULTS | {"spark.sql.timeType.enabled": "true"} | (conf or {})
        self._setting = tuple(sorted(conf.items())), _written_sample(folder)

    def with_conf(self, conf):
        other, (own, sample) = copy(self), self._setting
        other._setting = tuple(sorted((dict(own) | conf).items())), sample
        return other

    def to_query(self, source):
        (answer,) = self._ask([source], "run")
        if "table" in answer:
            answer["rows"] = _rows(answer.pop("table"))
        return answer

    def accepted(self, kind, sources):
        """The Columns in which Spark's analyzer finds no fault."""
        answers = self._ask([query_of(kind, [source]) for source in sources], "analyze")
        return [source for source, it in zip(sources, answers, strict=True) if "error" not in it]

    def tried(self, kind, sources, table="t"):
        """Each Column's error, or None. Only a plain one is tried on the rows."""
        queries = [query_of(kind, [source], table) for source in sources]
        answers = self._ask(queries, "try" if kind == "plain" else "analyze")
        return [answer if "error" in answer else None for answer in answers]

    def _ask(self, sources, step):
        self._connection.send((*self._setting, sources, step))
        return self._connection.recv()


class AssaysAnswers(Answers):
    def __init__(self, engine, folder):
        self.engine, self.session = engine, session_on(engine)
        schema = from_arrow_schema(sample_table().schema, prefer_timestamp_ntz=True)
        self.table = self.session.read.schema(schema).parquet(_written_sample(folder))
        self.table.createOrReplaceTempView("t")

    def to_query(self, source):
        try:
            with patch.dict(os.environ, SPARK_CONNECT_MODE_ENABLED="1"), self.session.active():
                return self._run(evaluated(source, self.session, self.table))
        except AssayError as error:
            return {"error": _fault(error), "message": str(error)[:300]}

    def _run(self, frame):
        plan = self._plan(frame)
        schema = self.engine.schema(plan)
        printable, as_text = collectable(frame, schema)
        table = self.engine.collect(self._plan(printable) if as_text else plan)
        types = [
            field.dataType.simpleString() if at in as_text else _type(field, table.schema[at])
            for at, field in enumerate(schema)
        ]
        return {"names": schema.names, "types": types, "rows": _rows(table)}

    def _plan(self, frame):
        return self.session.bound(plan_of(frame))


def query_of(kind, sources, table="t"):
    start = (
        "groupBy(F.expr('id div 7').alias('g')).agg(" if kind == "aggregate" else "select('id', "
    )
    return f"{table}.{start}{', '.join(sources)})"


def _written_sample(folder):
    if not (path := folder / "sample.parquet").exists():
        pq.write_table(sample_table(), path)
    return str(path)


def _rows(table):
    columns = [_values(column) for column in table.columns]
    rows = [[_settled(value) for value in row] for row in zip(*columns, strict=True)]
    return sorted(rows, key=lambda row: [(len(str(it)), str(it)) for it in row])


def _values(column):
    try:
        return column.cast(_comparable(column.type)).to_pylist()
    except UnicodeDecodeError:  # Spark's text may hold any bytes
        if pa.types.is_nested(column.type):
            return ["not UTF-8"] * len(column)
        return [it and it.decode(errors="replace") for it in column.cast("binary").to_pylist()]


def _type(declared, delivered):
    """Both types, if what the engine declares is not what it delivers."""
    said = declared.dataType.simpleString()
    given = from_arrow_type(
        _without_views(delivered.type), prefer_timestamp_ntz=True
    ).simpleString()
    return said if said == given or "interval" in said else f"{said}, but {given}"


def _without_views(kind):
    if pa.types.is_struct(kind):
        return pa.struct([field.with_type(_without_views(field.type)) for field in kind])
    if pa.types.is_map(kind):
        return pa.map_(_without_views(kind.key_type), _without_views(kind.item_type))
    if pa.types.is_list(kind):
        return pa.list_(_without_views(kind.value_type))
    return pa.string() if pa.types.is_string_view(kind) else kind


def _fault(error):
    if isinstance(error, UnsupportedError):
        return "refused"
    return "invalid" if isinstance(error, CodeError) else "failed"


def _comparable(kind):
    """Times become counts, since Python's own types end at the year 9999."""
    if pa.types.is_timestamp(kind) or pa.types.is_duration(kind):
        return pa.int64()
    if pa.types.is_date32(kind):
        return pa.int32()
    if pa.types.is_struct(kind):
        return pa.struct([(field.name, _comparable(field.type)) for field in kind])
    if pa.types.is_map(kind):
        return pa.map_(_comparable(kind.key_type), _comparable(kind.item_type))
    if pa.types.is_list(kind):
        return pa.list_(_comparable(kind.value_type))
    return kind


def _settled(value):
    """Floats count to 12 digits, since the order of a sum moves the last ones."""
    if isinstance(value, float):
        return f"{value + 0.0:.12g}"
    if isinstance(value, dict):
        return {key: _settled(member) for key, member in value.items()}
    if isinstance(value, list | tuple):
        return [_settled(member) for member in value]
    return str(value) if isinstance(value, Decimal | bytes) else value
