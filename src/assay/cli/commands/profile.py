"""`assay profile`."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from assay.cli.options import Format, FormatOption, Invocation, TableName, takes
from assay.cli.output.rows import print_records
from assay.monitoring.rows.value_text import as_text

if TYPE_CHECKING:
    from assay.monitoring.rows.profile import Profile
_BARS = " ▁▂▃▄▅▆▇█"


@takes("storage")
def profile(called: Invocation, table: TableName, style: FormatOption = Format.TABLE) -> None:
    """Show each column's NULLs, distinct values, range, quantiles, top values and histogram."""
    from assay.monitoring.rows.profile import profiles
    from assay.planner.table_lookup import existing_lake, stored_name

    project = called.project
    lake = existing_lake(project)
    stored = lake.snapshot.tables[stored_name(project, lake, table)]
    with lake.store.locks.reading():
        found = list(profiles(lake.store, stored))
    shown = _brief if style is Format.TABLE else asdict
    print_records([shown(one) for one in found], style, "The table has no columns.")


def _brief(profile: "Profile") -> dict[str, Any]:
    tallest = max((one["rows"] for one in profile.histogram), default=1)
    repeated = [one for one in profile.top[:3] if one["rows"] > 1]
    return {
        **{name: getattr(profile, name) for name in ("column", "type", "nulls", "distinct")},
        "min": "" if profile.min is None else profile.min,
        **{name: profile.quantiles.get(name, "") for name in ("p25", "p50", "p75")},
        "max": "" if profile.max is None else profile.max,
        "top": ", ".join(f"{as_text(one['value'])[:24]} ({one['rows']:,})" for one in repeated),
        "histogram": "".join(_BARS[-(-8 * one["rows"] // tallest)] for one in profile.histogram),
    }
