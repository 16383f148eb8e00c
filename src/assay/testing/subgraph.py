"""Cuts a pipeline down to some tables and what they read."""

from collections.abc import Iterable
from dataclasses import replace

from assay.errors import UsageError, nearest
from assay.logical.names import parse_name
from assay.logical.tree import Relation
from assay.pipeline.records import Pipeline
from assay.planner.compiler import Compiler, NotYetError
from assay.project.names import Namespace


class SubgraphCompiler(Compiler):
    """Notes the views that queries read, which a compiled table does not show."""

    views: set[str]

    def view(self, name: str) -> Relation | None:
        if (found := super().view(name)) is not None:
            self.views.add(name)
        return found

    def narrowed(self, targets: Iterable[str]) -> Pipeline:
        """Without audits. No other dataset's query is called."""
        self.views, whole = set(), self.pipeline
        kept, waiting = set(), list(targets)
        while waiting:
            kept.add(name := waiting.pop())
            try:
                waiting += self.compile(name).needs - kept
            except NotYetError:  # what else it reads shows only once there are rows
                return replace(whole, audits=())
        datasets = {k: one for k, one in whole.datasets.items() if k in kept or k in self.views}
        return Pipeline(datasets, whole.code)


def dataset_named(written: str, pipeline: Pipeline, namespace: Namespace) -> tuple[str, bool]:
    """The dataset that `t` or `quarantine(t)` names, and whether its quarantine is meant."""
    rejected = written.lower().startswith("quarantine(") and written.endswith(")")
    short = written[len("quarantine(") : -1].strip() if rejected else written
    if (name := namespace.complete(parse_name(short))) not in pipeline.datasets:
        known = map(namespace.shorten, pipeline.datasets)
        raise UsageError(f"The pipeline has no dataset `{short}`.", hint=nearest(short, known))
    return name, rejected


def with_stored(pipeline: Pipeline, names: Iterable[str]) -> Pipeline:
    """A view has rows to look at only if it is stored."""
    views = [pipeline.datasets[name] for name in names if not pipeline.datasets[name].stored]
    tables = {view.name: replace(view, kind="table") for view in views}
    return replace(pipeline, datasets={**pipeline.datasets, **tables})
