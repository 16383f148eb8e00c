"""Finds every unmapped path and table of a pipeline, so that one edit can map them all."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from typing import NoReturn

from assay.engine.session.user_session import UserSession
from assay.errors import AssayError, CodeError
from assay.logical import tree
from assay.logical.tree import Relation
from assay.pipeline.records import Audit, Flow, Pipeline
from assay.project.unmapped import UnmappedError

Query = Callable[[], Relation]


def unmapped_in(pipeline: Pipeline, session: UserSession) -> list[UnmappedError]:
    """Other errors are ignored here. They are reported once these are fixed."""
    datasets = pipeline.datasets.values()
    flows = [flow for dataset in datasets for flow in dataset.flows]
    found: list[UnmappedError] = []

    def attempt(query: Query) -> Relation | None:
        try:
            return query()
        except UnmappedError as error:
            found.append(error)
        except AssayError:
            pass
        return None

    queries: list[Flow | Audit] = [*flows, *pipeline.audits]
    for declared in queries:
        plan = attempt(declared.query)
        for read in _reads(plan) if plan is not None else ():
            if not tree.place_of(read) and declared.place:
                tree.set_place(read, declared.place)
            attempt(partial(session.names.resolve, read))
    for plan, used in list(session.catalog.unfinished):
        for read in _reads(plan):
            qualified = session.names.qualify(read, used, session.catalog.views)
            attempt(partial(session.names.resolve, qualified))
    return found


def _reads(plan: Relation) -> Iterator[Relation]:
    for node in tree.walk(plan):
        if tree.kind(node) == "read":
            yield node
        elif tree.kind(node) == "sql":
            passed = {part.subquery_alias.alias.lower() for part in tree.walk(plan)}
            with suppress(AssayError):
                yield from _reads_in_sql(node, passed)


def _reads_in_sql(node: Relation, passed: set[str]) -> Iterator[Relation]:
    """Lowering the whole query would stop at the first table whose columns it cannot learn."""
    from sqlglot import exp

    from assay.sql.dialect import nodes
    from assay.sql.dialect.parse import parse_query
    from assay.sql.queries import lower_query
    from assay.sql.scope import Context
    from assay.sql.tables import lower_table
    from assay.sql.tokenizer import Text

    def no_columns(_: Relation) -> NoReturn:
        raise CodeError("The search for unmapped names does not resolve columns.")

    text = Text(node.sql.query, tree.place_of(node))
    query, context = parse_query(text), Context(text, no_columns, lower_query)
    local = passed | {view.alias.lower() for view in query.find_all(exp.CTE)}
    for source in query.find_all(nodes.Source):
        name = ".".join(source.this.args.get("parts", "?")).lower()
        if isinstance(source.this, nodes.Name | nodes.Call) and name not in local:
            with suppress(AssayError):
                yield lower_table(source.this, context).rows
