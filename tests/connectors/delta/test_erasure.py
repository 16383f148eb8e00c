"""An erased row stays erased when another writer moves it in the Delta table that it came from."""

import pyarrow as pa
from deltalake import DeltaTable, write_deltalake

from connectors.delta.logs import Log, metadata, removal

COPY = "@dlt.table\ndef raw():\n    return spark.readStream.{}"


def ids(box):
    return sorted(row[0] for row in box.sql("SELECT id FROM raw"))


def test_an_erased_row_of_an_external_table_does_not_land_again_after_a_rewrite(box):
    folder = box.root / "people"
    box.write("assay.yml", "tables: {crm.people: people}\n")
    box.pipeline(COPY.format("table('crm.people')"))
    write_deltalake(folder, pa.table({"id": [1, 2, 3]}))
    box.run()
    box.assay("erase", "raw", "--where", "id = 2", "--yes")
    DeltaTable(folder).delete("id = 1")
    box.run()
    assert ids(box) == [3]


def test_the_right_row_is_erased_while_a_deletion_vector_has_yet_to_land(box):
    log = Log(box.root / "landing")
    file = log.add([1, 2, 3])
    log.commit(metadata(), file)
    box.pipeline(COPY.format("format('delta').load('/landing')"))
    box.run()
    log.commit(removal(file), log.masked(file, [0]))
    box.assay("erase", "raw", "--where", "id = 2", "--yes")
    box.run()
    assert ids(box) == [3]
