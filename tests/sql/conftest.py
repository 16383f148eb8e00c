import pytest
from pyspark.sql.connect.dataframe import DataFrame

from assay.logical import build, tree
from assay.logical.names import parse_name
from assay.logical.tree import Relation
from assay.sql.lower import lower

TABLES = {
    "t": (
        "id int, k string, n int",
        [(1, "a", 10), (2, "a", 20), (3, "b", 30), (4, None, None)],
    ),
    "u": ("id int, v string", [(1, "x"), (3, "y"), (5, "z")]),
    "docs": (
        "id int, s struct<a:int,b:string>, xs array<int>, m map<string,int>, raw string, at string",
        [
            (1, (1, "p"), [1, 2], {"x": 1}, '{"a":{"b c":[7,8]},"n":5}', "2024-01-01 10:01:00"),
            (2, (2, "q"), [], {}, "{}", "2024-01-01 10:07:00"),
        ],
    ),
}


class Database:
    """Runs SQL over `TABLES`, binding names as the planner does."""

    def __init__(self, engine):
        self.engine = engine
        self.frames = {
            name: engine.spark.createDataFrame(rows, schema)
            for name, (schema, rows) in TABLES.items()
        }
        self.tables = {name: self.plan(frame) for name, frame in self.frames.items()}

    def plan(self, frame):
        return frame._plan.plan(self.engine.spark.client)

    def table(self, name):
        return self.engine.spark.read.table(name)

    def bind(self, relation):
        def rule(node):
            if not node.read.HasField("named_table"):
                return None
            name = parse_name(node.read.named_table.unparsed_identifier)[-1]
            return build.named(self.tables[name.lower()], name)

        return tree.rewrite(relation, rule)

    def lower(self, query):
        if isinstance(query, str):
            query = Relation(sql={"query": query})
        elif isinstance(query, DataFrame):
            query = self.plan(query)
        return lower(query, lambda relation: self.engine.schema(self.bind(relation)))

    def run(self, query):
        """The names of the columns, and the rows as tuples."""
        return _answer(self.engine.collect(self.bind(self.lower(query))))

    def run_as_text(self, query):
        """What the engine makes of the SQL by itself."""
        for name, frame in self.frames.items():
            frame.createOrReplaceTempView(name)
        return _answer(self.engine.spark.sql(query).toArrow())


def _answer(table):
    columns = [column.to_pylist() for column in table.columns]
    return table.column_names, list(zip(*columns, strict=True))


@pytest.fixture(scope="session")
def database(engine):
    return Database(engine)
