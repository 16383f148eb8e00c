"""What `spark.sql` does with its text before it is a query: `${key}`, SET, USE and the like."""

import re

from assay.engine.session.catalog import Names, SessionCatalog
from assay.engine.session.conf import Conf
from assay.errors import Place, UnsupportedError
from assay.sql.declarations.clauses import read_query
from assay.sql.declarations.parse import parse_script
from assay.sql.declarations.records import Set, Use
from assay.sql.tokenizer import Cursor, Text, filled

_SETTING = re.compile(r"\$\{([A-Za-z_][^}\s]*)\}")
_QUERIES = ("SELECT", "WITH", "FROM", "VALUES", "TABLE", "(")
_CONTAINERS = ("SCHEMA", "DATABASE", "CATALOG", "VOLUME")
# A schema is only a part of a table's name here, a volume is a mapped path, and nothing is cached.
_NEEDLESS = (
    *(f"CREATE {what}" for what in (*_CONTAINERS, "EXTERNAL VOLUME", "EXTERNAL LOCATION")),
    *(f"COMMENT ON {what}" for what in _CONTAINERS),
    *("CACHE TABLE", "UNCACHE", "CLEAR CACHE", "REFRESH TABLE"),
)
_VIEWS = tuple(
    f"CREATE {how}{temp} VIEW" for how in ("", "OR REPLACE ") for temp in ("TEMP", "TEMPORARY")
)


def with_settings(sql: str, conf: Conf) -> str:
    return filled(sql, _SETTING, lambda found: conf.get(found[1]) or "")


def run_statement(
    sql: str, place: Place | None, conf: Conf, session: SessionCatalog, names: Names
) -> bool:
    """False for a query. Any other statement takes effect now, as nobody reads its result."""
    words = Cursor(Text(sql, place))
    if words.done or words.sees(*_QUERIES):
        return False
    if words.sees("SET", "USE"):
        for statement in parse_script(sql, place or Place("spark.sql", 1), {}):
            if isinstance(statement, Set):
                conf.set(statement.key, statement.value)
            elif isinstance(statement, Use):
                session.use(statement.catalog, statement.schema)
            else:
                raise words.error("spark.sql takes one statement")
    elif place and words.accept(*_VIEWS):
        name = words.name()
        words.expect("AS")
        names.add_view(name, session.qualified(read_query(words)))
    elif not words.sees(*_NEEDLESS) or any(word.key == "SELECT" for word in words.words):
        start = " ".join(words.peek(ahead).text for ahead in range(2)).strip()
        raise UnsupportedError(
            f"A statement that starts `{start}` is not supported in spark.sql.",
            hint="It takes queries, SET and USE. Tables are written by the pipeline's datasets.",
            place=place,
        )
    return True
