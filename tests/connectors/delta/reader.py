"""Reads an outside Delta table with no engine."""

from assay.connectors.contract import PIECE, RECORD, Receipt
from assay.connectors.delta.options import delta_source
from assay.project.paths import PathMap


class Reader:
    """Lands pieces as an update does: a piece replaces what its name gave before."""

    def __init__(self, folder, streaming=True, zone="UTC", **options):
        self.open = lambda: delta_source(
            [str(folder)], options, PathMap(folder, {}), zone, streaming=streaming
        )
        self.marks, self.rows, self.read = {}, {}, 0

    def land(self, most=None):
        source = self.open()
        found = source.discover(self.marks)
        self.held, pieces = found.held, found.pieces[:most]
        self.marks.update(found.marks if pieces else ())
        self.rows.update({piece.name: [] for piece in pieces})
        for item in source.read(pieces, source.schema(pieces, None)):
            if isinstance(item, Receipt):
                self.marks[pieces[item.piece].name] = item.mark
                continue
            for row in item.to_pylist():
                del row[RECORD]
                self.rows[pieces[row.pop(PIECE)].name].append(row)
                self.read += 1
        return self.landed()

    def landed(self):
        return sorted((row for rows in self.rows.values() for row in rows), key=lambda r: r["id"])

    def ids(self, most=None):
        return [row["id"] for row in self.land(most)]
