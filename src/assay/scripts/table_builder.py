"""The builder that `DeltaTable.create` and its like give."""

# ruff: noqa: N802, N803 (the names are Delta Lake's)

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

from pyspark.sql.types import DataType, StructField, StructType

from assay.scripts.batch_write import write
from assay.scripts.lakehouse import Lakehouse
from assay.sql.commands.records import Mode, Target, Write, target_named
from assay.sql.types import parse_type


class IdentityGenerator:
    def __init__(self, start: int = 1, step: int = 1) -> None:
        self.start, self.step = start, step


class TableBuilder:
    def __init__(self, house: Lakehouse, mode: Mode, opened: Callable[[Target], Any]) -> None:
        self._house, self._opened = house, opened
        self._asked = Write(target=Target(), rows=None, mode=mode)

    def tableName(self, identifier: str) -> "TableBuilder":
        return self._with(target=target_named(identifier, self._asked.target.path))

    def location(self, location: str) -> "TableBuilder":
        return self._with(target=Target(self._asked.target.name, location))

    def comment(self, comment: str) -> "TableBuilder":
        return self._with(comment=comment)

    def property(self, key: str, value: str) -> "TableBuilder":
        return self._with(properties={**self._asked.properties, key: value})

    def partitionedBy(self, *cols: str | Iterable[str]) -> "TableBuilder":
        names = [name for col in cols for name in ([col] if isinstance(col, str) else col)]
        return self._with(partition_by=tuple(names))

    def clusterBy(self, *cols: str) -> "TableBuilder":
        return self

    def addColumn(
        self,
        colName: str,
        dataType: str | DataType,
        nullable: bool = True,
        generatedAlwaysAs: str | IdentityGenerator | None = None,
        generatedByDefaultAs: IdentityGenerator | None = None,
        comment: str | None = None,
    ) -> "TableBuilder":
        notes: dict[str, Any] = {} if comment is None else {"comment": comment}
        if isinstance(generated := generatedAlwaysAs or generatedByDefaultAs, str):
            notes["delta.generationExpression"] = generated
        elif generated:
            notes["delta.identity.start"] = generated.start
            notes["delta.identity.step"] = generated.step
            notes["delta.identity.allowExplicitInsert"] = generatedAlwaysAs is None
        data_type = parse_type(dataType) if isinstance(dataType, str) else dataType
        return self.addColumns([StructField(colName, data_type, nullable, notes)])

    def addColumns(self, cols: Iterable[StructField]) -> "TableBuilder":
        return self._with(schema=StructType([*(self._asked.schema or ()), *cols]))

    def execute(self) -> Any:
        write(self._house, self._asked)
        return self._opened(self._asked.target)

    def _with(self, **changes: Any) -> "TableBuilder":
        self._asked = replace(self._asked, **changes)
        return self
