"""The session that users' code gets, with the sample table as the view `t` and no lake."""

from assay.engine.session.user_session import UserSession
from assay.errors import CodeError
from assay.logical import build, tree
from assay.logical.names import parse_name
from assay.project.names import Namespace
from assay.sql.lower import lower


class Views:
    """Binds names as the planner's catalog does."""

    namespace = Namespace("main", "default")

    def __init__(self, engine):
        self.catalog, self._engine, self._views = self, engine, {}

    def add_view(self, name, relation):
        self._views[name.lower()] = self.for_execution(relation)

    def add_function(self, name):
        pass

    def for_analysis(self, relation):
        return self._bound(lower(relation, lambda part: self._engine.schema(self._bound(part))))

    for_execution = resolve = for_analysis

    def _bound(self, relation):
        def rows(node):
            if not node.read.HasField("named_table"):
                return None
            name = parse_name(node.read.named_table.unparsed_identifier)[-1]
            if name.lower() not in self._views:
                raise CodeError(f"There is no table `{name}`.")
            return build.named(self._views[name.lower()], name)

        return tree.rewrite(relation, rows)


def session_on(engine):
    return UserSession(engine, Views(engine), engine.conf)
