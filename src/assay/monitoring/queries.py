"""Answers a SQL query over what is published."""

from collections.abc import Iterator
from contextlib import closing, contextmanager

from assay.engine.engine import Answer
from assay.logical.tree import Relation
from assay.monitoring.sql_queries import Published
from assay.project.project import Project


@contextmanager
def answer(project: Project, query: str) -> Iterator[Answer]:
    """The rows come as they are computed, so a result may be larger than memory."""
    published = Published(project)
    with closing(published.engine) as engine:
        engine.configure(project.settings.configuration)
        relation = Relation()
        relation.sql.query = query
        yield engine.stream(published.for_execution(relation))
