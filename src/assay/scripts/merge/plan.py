"""MERGE: settles what its clauses mean, and which columns the table then has."""

from collections import Counter

from pyspark.sql.types import StructField, StructType

from assay.execution.dropped_rows.volatility import Volatility
from assay.lake.state import TableState
from assay.lake.transaction import Transaction
from assay.logical import build
from assay.logical.build import call
from assay.logical.tree import Expression
from assay.scripts import adhoc_dataset, assignments, schemas, targets
from assay.scripts.errors import AnalysisError
from assay.scripts.lakehouse import Lakehouse, measure
from assay.scripts.merge.names import Sides, in_source
from assay.scripts.merge.run import MergeRun, ResolvedClause, materialized_source
from assay.scripts.write_schema import AUTO_MERGE
from assay.sql.commands.records import Clause, Merge, When


def merge(house: Lakehouse, asked: Merge) -> Counter[str]:
    """Gives how many rows each action met."""
    with house.scope.action():
        table = targets.for_change(house, asked.target)
        return house.publish("MERGE", lambda transaction: _stage(house, transaction, table, asked))


def _stage(
    house: Lakehouse, transaction: Transaction, table: TableState, asked: Merge
) -> Counter[str]:
    plan = house.scope.batch(asked.source)
    source, old = house.catalog.schema(plan), table.visible_schema()
    alias = asked.alias or (asked.target.name or ("delta",))[-1]
    sides = Sides(old, alias, source, asked.source, transaction.stamp.clock)
    evolving = asked.evolving or house.is_set(AUTO_MERGE)
    condition, steps = sides.resolved(asked.condition), _steps(asked, sides, evolving=evolving)
    tests = [condition, *(step.applies for step in steps)]
    if any(map(Volatility(house.catalog.functions).is_random, tests)):
        raise AnalysisError(
            "A MERGE's conditions cannot call a random function.",
            hint="Make its value a column of the source.",
        )
    renamed = build.renamed(plan, map(in_source, range(len(source))))
    both = build.join(
        build.empty(old), build.empty(house.catalog.schema(renamed)), "inner", condition
    )
    schema = old
    for step in steps:
        values = map(build.alias, step.values.values(), step.values)
        rows = build.select(build.where(both, step.applies), values if step.values else old.names)
        schema = schemas.merged(schema, house.engine.schema(rows), evolving=evolving, casting=True)
    table = table.but(definition=table.definition.but(columns=schema.json()))
    with adhoc_dataset.writing_to(
        house, transaction, table, adhoc_dataset.batch_flow(house, plan), "incremental"
    ) as context:
        done = MergeRun(context, materialized_source(house, context), condition, steps).run()
        adhoc_dataset.close_batch(context)
    measure(
        transaction,
        numSourceRows=done["source"],
        numTargetRowsInserted=done["insert"],
        numTargetRowsUpdated=done["update"],
        numTargetRowsDeleted=done["delete"],
    )
    return done


def _steps(asked: Merge, sides: Sides, *, evolving: bool) -> list[ResolvedClause]:
    if not asked.clauses:
        raise AnalysisError("A MERGE needs at least one WHEN clause.")
    steps: list[ResolvedClause] = []
    earlier: dict[When, list[Expression | None]] = {}
    for clause in asked.clauses:
        before = earlier.setdefault(clause.when, [])
        if None in before:
            raise AnalysisError(f"Only the last WHEN {clause.when.upper()} may lack a condition.")
        sees = {
            "target": clause.when != "not matched",
            "source": not clause.when.endswith("source"),
        }
        own = None if clause.condition is None else sides.resolved(clause.condition, **sees)
        holds = [] if own is None else [build.is_true(own)]
        passed = [call("not", build.is_true(other)) for other in before if other is not None]
        before.append(own)
        values = _values(clause, sides, sees, evolving=evolving)
        steps.append(
            ResolvedClause(clause.when, clause.action, build.all_of([*holds, *passed]), values)
        )
    return steps


def _values(
    clause: Clause, sides: Sides, sees: dict[str, bool], *, evolving: bool
) -> dict[str, Expression]:
    if clause.action == "delete":
        return {}
    if clause.values is not None:
        named = assignments.by_column(clause.values, sides.target, sides.alias)
        values = {name: sides.resolved(value, **sees) for name, value in named.items()}
    else:
        values = _all_values(sides, evolving=evolving)
    schemas.refuse_given_identities(sides.target, list(values))
    if clause.action == "update":
        return assignments.with_the_rest(values, sides.target)
    missing = schemas.defaults(sides.target, values)
    return values | {name: sides.resolved(value, **sees) for name, value in missing.items()}


def _all_values(sides: Sides, *, evolving: bool) -> dict[str, Expression]:
    known = {name.lower() for name in sides.target.names}
    new = [StructField(f.name, f.dataType) for f in sides.source if f.name.lower() not in known]
    values = {}
    for field in StructType([*sides.target, *(new if evolving else ())]):
        if (value := sides.of_source(field.name)) is not None:
            values[field.name] = value
        elif not evolving and not schemas.is_filled_in(field):
            raise AnalysisError(
                f"`*` needs every column of the target, and the source has no `{field.name}`."
            )
    return values
