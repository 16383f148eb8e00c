"""Rewrites a query so that each output row lists the input rows that it was made from."""

from dataclasses import dataclass, field, replace

from pyspark.sql.types import ArrayType, LongType, StructField, StructType

from assay.logical import build, columns, driving_path, functions, keys, operators, tree
from assay.logical.build import alias, call, column
from assay.logical.carry import carry, spell_out_stars
from assay.logical.resolver import Resolver
from assay.logical.scans import scan_of
from assay.logical.tree import Expression, Relation

TAGS = columns.PREFIX + "tags"
"""The tags of the input's rows that a row is made from."""
TAGS_TYPE = ArrayType(LongType())


class OpaqueError(Exception):
    """An operator hides which rows went into its result. The argument names it."""


def tag_of(schema: StructType) -> Expression:
    """Tells stored rows apart. Rows with equal values and origins need not be."""
    return keys.exact_hash([*keys.comparables(schema, schema.names), *map(column, columns.ORIGIN)])


@dataclass
class Tagger:
    resolver: Resolver
    caveats: set[str] = field(default_factory=set)
    """Why the tags may be too many or too few."""

    def tagged(self, plan: Relation, scan: int) -> Relation:
        """`scan` is its place among the plan's scans. It alone gains TAGS."""
        result = tree.copy(plan)
        node = [node for node in tree.walk(result) if scan_of(node)][scan]
        old = scan_of(node)
        assert old is not None
        wider = StructType([*old.schema, StructField(TAGS, TAGS_TYPE)])
        tree.replace(node, replace(old, columns=wider.json()).relation())
        self._lift(result)
        return result

    def _lift(self, node: Relation) -> bool:
        """Change `node` in place. True if the tagged scan is below it."""
        if scan := scan_of(node):
            return TAGS in scan.schema.names
        side = next((i for i, child in enumerate(tree.inputs(node)) if self._lift(child)), None)
        if side is None:
            return False
        kind = tree.kind(node)
        if functions.sees_other_rows(node):
            self.caveats.add("it has a window function, which also saw rows that are not listed")
        if kind == "aggregate" or (kind == "project" and functions.aggregates(node)):
            self._gather(node)
        elif kind == "deduplicate":
            self._deduplicate(node)
        elif kind == "set_op":
            self._unite(node, side)
        elif kind == "with_relations" and side:
            raise OpaqueError("a subquery")
        elif side and operators.is_one_sided(node):
            raise OpaqueError("a join that only filters")
        elif driving_path.below(node):
            carry(node, [TAGS], self.resolver)
        else:
            raise OpaqueError(kind.replace("_", " "))
        return True

    def _gather(self, node: Relation) -> None:
        if node.aggregate.HasField("pivot"):
            raise OpaqueError("a pivot")
        spell_out_stars(node, self.resolver)
        grouped = tree.kind(node) == "aggregate"
        items = node.aggregate.aggregate_expressions if grouped else node.project.expressions
        items.append(alias(call("flatten", _collected()), TAGS))

    def _deduplicate(self, node: Relation) -> None:
        rows = node.deduplicate.input
        schema = self.resolver(rows)
        spelt = {name.lower(): name for name in columns.visible(schema.names)}
        names = [spelt[name.lower()] for name in node.deduplicate.column_names or spelt]
        if len(names) < len(spelt):
            self.caveats.add("it keeps one row of each key, and all rows of that key are listed")
        gathered = call("flatten", build.over(_collected(), keys.comparables(schema, names)))
        rows.CopyFrom(build.with_columns(tree.copy(rows), {TAGS: gathered}))
        node.deduplicate.column_names[:] = names
        node.deduplicate.all_columns_as_keys = False

    def _unite(self, node: Relation, side: int) -> None:
        body = node.set_op
        if not operators.is_union(node):
            raise OpaqueError("INTERSECT or EXCEPT")
        other = tree.inputs(node)[1 - side]
        other.CopyFrom(build.with_columns(tree.copy(other), {TAGS: build.null(TAGS_TYPE)}))
        distinct, body.is_all = not body.is_all, True
        carry(node, [TAGS], self.resolver)
        if distinct:
            united = tree.copy(node)
            united.ClearField("common")
            tree.replace(node, build.above("deduplicate", united))
            self._deduplicate(node)


def _collected() -> Expression:
    return call("collect_list", column(TAGS))
