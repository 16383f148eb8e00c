"""The condition that selects the rows of a set-aside."""

from datetime import datetime, timezone

import pyarrow.compute as pc

from assay.lake import inputs
from assay.lake.state import SetAside, TableState
from assay.lake.store import Store
from assay.logical import build, columns
from assay.logical.build import call, column
from assay.logical.clock import set_clock_in
from assay.logical.tree import Expression
from assay.sql.lower import lower_expression


def set_aside_condition(entry: SetAside, table: TableState, store: Store) -> Expression:
    terms = [call("<=", column(columns.INPUT), build.long(entry.up_to))]
    if entry.file:
        listed = inputs.read(store, table, ["name", "input"])
        numbers = listed.filter(pc.field("name") == entry.file)["input"].drop_null().to_pylist()
        terms.append(call("in", column(columns.INPUT), *map(build.long, {0, *numbers})))
    if entry.where:
        # Only landed rows are judged, and each has its own clock.
        unused = datetime.now(timezone.utc)
        terms.append(set_clock_in(lower_expression(entry.where), unused, landed=True))
    return build.all_of(terms)
