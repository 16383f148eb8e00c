"""`delta.tables.DeltaTable`. Each call makes the record that its SQL statement would."""

# ruff: noqa: N802, N803 (the names are Delta Lake's)

from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from assay.databricks.unsupported import Refusing
from assay.logical.build import quote
from assay.logical.dataframes import expression_of, plan_of
from assay.logical.names import parse_name
from assay.logical.tree import Expression
from assay.scripts import targets
from assay.scripts.errors import AnalysisError
from assay.scripts.lakehouse import Lakehouse
from assay.scripts.statements import run_statement
from assay.scripts.table_builder import TableBuilder
from assay.sql.commands.records import (
    Assignments,
    Clause,
    Command,
    Describe,
    Edit,
    Merge,
    Mode,
    Restore,
    Target,
    When,
    target_named,
)

Value = str | Column
Values = Mapping[str, Value]


class DeltaTable(Refusing):
    house: ClassVar[Lakehouse]
    """Set in the subclass that a script gets."""

    def __init__(self, target: Target, alias: str | None = None) -> None:
        super().__init__("DeltaTable")
        self._target, self._alias = target, alias

    @classmethod
    def forPath(cls, sparkSession: Any, path: str, hadoopConf: Any = None) -> "DeltaTable":
        return cls._existing(Target(path=str(path)))

    @classmethod
    def forName(cls, sparkSession: Any, tableOrViewName: str) -> "DeltaTable":
        return cls._existing(target_named(tableOrViewName))

    @classmethod
    def isDeltaTable(cls, sparkSession: Any, identifier: str) -> bool:
        if targets.find(cls.house, Target(path=str(identifier))):
            return True
        here = cls.house.project.path_map.locate(str(identifier))
        return Path(here, "_delta_log").is_dir() and not targets.was_dropped(cls.house, here)

    @classmethod
    def create(cls, sparkSession: Any = None) -> TableBuilder:
        return cls._builder("error")

    @classmethod
    def createIfNotExists(cls, sparkSession: Any = None) -> TableBuilder:
        return cls._builder("ignore")

    @classmethod
    def createOrReplace(cls, sparkSession: Any = None) -> TableBuilder:
        return cls._builder("replace")

    @classmethod
    def convertToDelta(cls, *args: Any, **kwargs: Any) -> Any:
        return Refusing("DeltaTable.convertToDelta", "Read the files, and write them as Delta.")()

    def toDF(self) -> DataFrame:
        spark, name = self.house.session, ".".join(map(quote, self._target.name))
        rows = spark.table(name) if name else spark.read.format("delta").load(self._target.path)
        return rows.alias(self._alias) if self._alias else rows

    def alias(self, aliasName: str) -> "DeltaTable":
        return type(self)(self._target, aliasName)

    def delete(self, condition: Value | None = None) -> None:
        self._run(
            Edit(target=self._target, alias=self._alias, condition=_maybe(self.house, condition))
        )

    def update(self, condition: Value | None = None, set: Values | None = None) -> None:
        where, values = _maybe(self.house, condition), _assignments(self.house, set)
        self._run(Edit(target=self._target, alias=self._alias, condition=where, values=values))

    def merge(self, source: DataFrame, condition: Value) -> "MergeBuilder":
        on = _expression(self.house, condition)
        asked = Merge(target=self._target, alias=self._alias, source=plan_of(source), condition=on)
        return MergeBuilder(self.house, asked)

    def history(self, limit: int | None = None) -> DataFrame:
        return self._run(Describe(self._target, "history", limit))

    def detail(self) -> DataFrame:
        return self._run(Describe(self._target, "detail"))

    def restoreToVersion(self, version: int) -> DataFrame:
        return self._run(Restore(self._target, version=str(version)))

    def restoreToTimestamp(self, timestamp: str) -> DataFrame:
        return self._run(Restore(self._target, timestamp=timestamp))

    def vacuum(self, retentionHours: float | None = None) -> DataFrame:
        return self._run(Describe(self._target, "nothing"))

    def optimize(self) -> "_Optimizer":
        return _Optimizer(self.vacuum)

    def _run(self, command: Command) -> DataFrame:
        return run_statement(self.house, command)

    @classmethod
    def _existing(cls, target: Target) -> "DeltaTable":
        table = cls(targets.qualified(cls.house, target))
        if target.path and not cls.isDeltaTable(None, target.path):
            raise AnalysisError(f"{target} is not a Delta table.")
        table.toDF()
        return table

    @classmethod
    def _builder(cls, mode: Mode) -> TableBuilder:
        return TableBuilder(cls.house, mode, cls._existing)


class _Optimizer:
    def __init__(self, nothing: Callable[[], DataFrame]) -> None:
        self.executeCompaction = self.executeZOrderBy = lambda *columns: nothing()

    def where(self, partitionFilter: str) -> "_Optimizer":
        return self


class MergeBuilder:
    def __init__(self, house: Lakehouse, asked: Merge) -> None:
        self._house, self._asked = house, asked

    def whenMatchedUpdate(
        self, condition: Value | None = None, set: Values | None = None
    ) -> "MergeBuilder":
        return self._with("matched", "update", condition, _assignments(self._house, set))

    def whenMatchedUpdateAll(self, condition: Value | None = None) -> "MergeBuilder":
        return self._with("matched", "update", condition)

    def whenMatchedDelete(self, condition: Value | None = None) -> "MergeBuilder":
        return self._with("matched", "delete", condition)

    def whenNotMatchedInsert(
        self, condition: Value | None = None, values: Values | None = None
    ) -> "MergeBuilder":
        return self._with("not matched", "insert", condition, _assignments(self._house, values))

    def whenNotMatchedInsertAll(self, condition: Value | None = None) -> "MergeBuilder":
        return self._with("not matched", "insert", condition)

    def whenNotMatchedBySourceUpdate(
        self, condition: Value | None = None, set: Values | None = None
    ) -> "MergeBuilder":
        return self._with(
            "not matched by source", "update", condition, _assignments(self._house, set)
        )

    def whenNotMatchedBySourceDelete(self, condition: Value | None = None) -> "MergeBuilder":
        return self._with("not matched by source", "delete", condition)

    def withSchemaEvolution(self) -> "MergeBuilder":
        return MergeBuilder(self._house, replace(self._asked, evolving=True))

    def execute(self) -> DataFrame:
        return run_statement(self._house, self._asked)

    def _with(
        self, when: When, action: Any, condition: Value | None, values: Assignments | None = None
    ) -> "MergeBuilder":
        clause = Clause(when, action, _maybe(self._house, condition), values)
        return MergeBuilder(
            self._house, replace(self._asked, clauses=(*self._asked.clauses, clause))
        )


def _expression(house: Lakehouse, value: Value) -> Expression:
    if not isinstance(value, str | Column):
        raise TypeError(f"Expected a Column or SQL text, not {type(value).__name__}.")
    return expression_of(F.expr(value) if isinstance(value, str) else value, house.session)


def _maybe(house: Lakehouse, value: Value | None) -> Expression | None:
    return None if value is None else _expression(house, value)


def _assignments(house: Lakehouse, values: Values | None) -> Assignments:
    if values is None:
        raise ValueError("The columns to set, and their values, are missing.")
    return {parse_name(name): _expression(house, value) for name, value in values.items()}
