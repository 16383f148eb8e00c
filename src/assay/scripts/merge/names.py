"""Tells which of a MERGE's two sides each name in its expressions means."""

from dataclasses import dataclass
from datetime import datetime

from pyspark.sql.types import StructType

from assay.errors import UnknownColumnError, nearest
from assay.logical import build, columns, tree
from assay.logical.clock import set_clock_in
from assay.logical.names import parse_name
from assay.logical.tree import Expression, Relation
from assay.scripts.errors import AnalysisError
from assay.sql.lower import lower_expression


def in_source(index: int | str) -> str:
    """A source's column, under a name that no column of the target can have."""
    return f"{columns.PREFIX}source_{index}"


@dataclass(frozen=True)
class Sides:
    target: StructType
    alias: str
    source: StructType
    written: Relation
    """The source's query, for its aliases and its DataFrames."""
    now: datetime

    def of_source(self, name: str) -> Expression | None:
        found = [i for i, own in enumerate(self.source.names) if own.lower() == name.lower()]
        if len(found) > 1:
            raise AnalysisError(f"The source has two columns named `{name}`.")
        return build.column(in_source(found[0])) if found else None

    def resolved(
        self, written: Expression, *, target: bool = True, source: bool = True
    ) -> Expression:
        def lowered(part: Expression) -> Expression | None:
            text = part.expression_string.expression
            return lower_expression(text, tree.place_of(part)) if text else None

        def named(part: Expression) -> Expression | None:
            if not part.HasField("unresolved_attribute"):
                return None
            parts = parse_name(part.unresolved_attribute.unparsed_identifier)
            if parts[0].lower() in variables:
                return None
            return self._column(part, parts, target, source)

        plain = tree.rewrite_expressions(written, lowered)
        variables = {
            variable.name_parts[0].lower()
            for part in tree.walk_expressions(plain)
            for variable in part.lambda_function.arguments
        }
        return set_clock_in(tree.rewrite_expressions(plain, named), self.now, landed=False)

    def _column(
        self, part: Expression, parts: tuple[str, ...], target: bool, source: bool
    ) -> Expression:
        if part.unresolved_attribute.HasField("plan_id"):
            frames = {node.common.plan_id for node in tree.walk(self.written)}
            theirs = part.unresolved_attribute.plan_id in frames
            target, source = target and not theirs, source and theirs
        labels = {node.subquery_alias.alias.lower() for node in tree.walk(self.written)}
        labels |= {parse_name(name)[-1].lower() for name in _tables_in(self.written)}
        # The longest qualifier wins, as in `catalog.schema.table.column`.
        for at in reversed(range(min(len(parts), 4))):
            label = parts[at - 1].lower() if at else None
            found = [
                self._of_target(parts[at])
                if target and label in (None, self.alias.lower())
                else None,
                self.of_source(parts[at])
                if source and (label is None or label in labels)
                else None,
            ]
            if label == self.alias.lower() and found[0] is not None:
                del found[1]  # the source may have been made from the target
            if values := [value for value in found if value is not None]:
                return _reached(values, parts, at)
        known = [*(self.target.names * target), *(self.source.names * source)]
        raise UnknownColumnError(
            f"This part of the MERGE sees no column `{'.'.join(parts)}`.",
            hint=nearest(parts[-1], known),
            place=tree.place_of(part),
        )

    def _of_target(self, name: str) -> Expression | None:
        found = [own for own in self.target.names if own.lower() == name.lower()]
        return build.column(found[0]) if found else None


def _tables_in(plan: Relation) -> list[str]:
    names = (node.read.named_table.unparsed_identifier for node in tree.walk(plan))
    return [name for name in names if name]


def _reached(values: list[Expression], parts: tuple[str, ...], at: int) -> Expression:
    if len(values) > 1:
        raise AnalysisError(
            f"`{'.'.join(parts)}` is a column of both the target and the source.",
            hint="Give each an alias, and put that before the name.",
        )
    value = values[0]
    for field in parts[at + 1 :]:
        value = build.field(value, field)
    return value
