"""Changes a block so that its random and Python functions are called once, whatever is counted."""

from collections.abc import Sequence
from dataclasses import dataclass

from assay.execution.dropped_rows.blocks import Block, Link
from assay.execution.dropped_rows.conditions import (
    among,
    attributes,
    compared,
    conjuncts,
    path_of,
    used_by,
)
from assay.execution.dropped_rows.counts import COMPUTED_KEY, Count
from assay.execution.dropped_rows.volatility import Volatility, stage, staged
from assay.logical import build, columns, functions, tree
from assay.logical.build import call, column
from assay.logical.resolver import resolves
from assay.logical.tree import Expression, Relation

_PASSES = columns.PREFIX + "passes"


@dataclass(frozen=True)
class Staging:
    block: Block
    volatility: Volatility

    def compute_keys(self) -> list[str]:
        """A join's key that a function gives becomes a column of its side. Gives their names."""
        block, calls = self.block, self.volatility.calls
        added: list[str] = []
        for condition in (*block.join_conditions, *block.conditions) if block.joins else ():
            operands = compared(condition) if calls(condition) else []
            used = [used_by(operand, block.sides) for operand in operands]
            if not used or not all(used) or used[0] & used[1]:
                continue
            for operand, (index, *others) in zip(operands, map(list, used), strict=True):
                side = block.sides[index]
                name = f"{COMPUTED_KEY}{len(added)}_{path_of(attributes(operand)[0])[-1]}"
                wider = build.with_columns(side.rows, {name: operand})
                if not others and calls(operand) and resolves(wider, block.resolver):
                    side.rows.CopyFrom(wider)
                    side.names.add(name.lower())
                    operand.CopyFrom(column(name))
                    added.append(name)
        return added

    def is_asked_once(self, condition: Expression) -> bool:
        """It calls a random or Python function, or tests a column that one has just made."""
        rows, varies = self.block.sides[0].rows, self.volatility.varies
        if self.volatility.calls(condition):
            return True
        plain = not self.block.joins and not functions.has_subquery(condition)
        return plain and varies(rows, [condition]) and not varies(rows)

    def stage_sides(self, conditions: Sequence[Expression]) -> bool:
        """Stages the sides that may differ in a second pass. False if that is not enough."""
        block, varies = self.block, self.volatility.varies
        values = [*block.join_conditions, *conditions]
        tests = (*block.join_conditions, *block.conditions)
        subqueries = [rows for test in tests for rows in block.subqueries(test)]
        if any(map(self.volatility.calls, values)):
            return False
        if any(varies(rows, [build.star()]) for rows in subqueries):
            return False
        using = [name for join in block.joins for name in join.join.using_columns]
        for side in block.sides if values or block.joins else ():
            if varies(side.rows, values, using):
                stage(side.rows)
        return True

    def can_stage_answers(self, once: Sequence[Expression], links: Sequence[Link]) -> bool:
        """Not over a product, where the engine asks about a side's row and not about each pair."""
        block = self.block
        if any(link.is_product for link in links) and any(
            len(used_by(one, block.sides)) == 1 and not self.volatility.is_random(one)
            for one in once
        ):
            return False
        # A condition may name columns that a projection in its place cannot.
        return resolves(self._with_answer(block.nodes[0], build.all_of(once)), block.resolver)

    def stage_answers(self, once: Sequence[Expression]) -> list[Count]:
        """They are stored with the rows that pass the other conditions, which Spark tests first."""
        answers, counts = [], []
        for node in self.block.filters:
            parts = conjuncts(node.filter.condition)
            if late := [one for one in parts if among(one, once)]:
                answers.append(tree.copy(build.all_of(late)))
                early = tree.copy(build.all_of(one for one in parts if not among(one, once)))
                node.filter.condition.CopyFrom(early)
        rows = tree.copy(self.block.nodes[0])
        for answer in answers:
            stored = staged(self._with_answer(rows, answer))
            counts.append(Count(stored, call("not", build.is_true(column(_PASSES))), filtered=True))
            rows = build.drop(build.where(stored, column(_PASSES)), [_PASSES])
        self.block.nodes[0].CopyFrom(rows)
        return counts

    def _with_answer(self, rows: Relation, condition: Expression) -> Relation:
        return self.block.completed(build.with_columns(rows, {_PASSES: condition}))
