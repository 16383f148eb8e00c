"""Writes plain files to a mapped path. They are no table, so the journal does not know them."""

from assay.connectors.files.sink import check_files, local_folder, save_files
from assay.logical.tree import Relation
from assay.pipeline.script_tables import folder_of
from assay.scripts import targets
from assay.scripts.errors import AnalysisError
from assay.scripts.lakehouse import Lakehouse
from assay.sql.commands.records import Write


def export(house: Lakehouse, asked: Write) -> None:
    check_files(asked, house.session.conf)
    place = targets.writable(house, asked.target.path or "")
    folder = local_folder(place)
    if any(targets.is_within(place, folder_of(t, house.project)) for t in house.tables.values()):
        raise AnalysisError(f"{asked.target.path} is a Delta table.", hint='Use format("delta").')
    save_files(house.engine, house.scope.for_execution(asked.rows or Relation()), folder, asked)
