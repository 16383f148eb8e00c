"""Lakeflow lets an expectation name a column by the alias that its table has in the query."""

from sqlglot import exp

from assay.errors import Place
from assay.sql.dialect.parse import parse_query
from assay.sql.tokenizer import Text, tokenize


def without_aliases(condition: str, query: str, place: Place | None) -> str:
    """Expectations are checked on the query's result, where the aliases are gone."""
    words = list(tokenize(Text(condition, place)))
    dotted = [
        (word, dot)
        for before, word, dot in zip([words[-1], *words], words, words[1:], strict=False)
        if dot.key == "." and before.key != "." and word.kind in ("name", "quoted")
    ]
    if not dotted:
        return condition
    # A name that also stands alone is a lambda's variable or a column.
    alone = {word.text.lower() for word in set(words) - {word for word, _ in dotted}}
    aliases = _table_aliases(Text(query, place)) - alone
    for word, dot in reversed(dotted):
        if word.text.lower() in aliases:
            condition = condition[: word.start] + condition[dot.end :]
    return condition


def _table_aliases(query: Text) -> set[str]:
    select = parse_query(query)
    sources = [
        part.this for part in select.iter_expressions() if isinstance(part, exp.From | exp.Join)
    ]
    return {source.args.get("label", "").lower() for source in sources}
