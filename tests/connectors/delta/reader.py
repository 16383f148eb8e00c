"""Reads an external Delta table with no engine."""

from assay.connectors.contract import RECORD, SPLIT, Receipt, Request
from assay.connectors.delta.options import delta_source
from assay.project.paths import PathMap


class Reader:
    """Lands splits as an update does: a split replaces what its name gave before."""

    def __init__(self, folder, streaming=True, zone="UTC", **options):
        request = Request("delta", (str(folder),), tuple(options.items()), streaming=streaming)
        self.open = lambda: delta_source(request, PathMap(folder, {}), zone)
        self.offsets, self.rows, self.read = {}, {}, 0

    def land(self, most=None):
        source = self.open()
        found = source.discover(self.offsets)
        self.held, splits = found.held, found.splits[:most]
        self.offsets.update(found.offsets if splits else ())
        self.rows.update({split.name: [] for split in splits})
        for item in source.read(splits, source.schema(splits, None)):
            if isinstance(item, Receipt):
                self.offsets[splits[item.split].name] = item.offset
                continue
            for row in item.to_pylist():
                del row[RECORD]
                self.rows[splits[row.pop(SPLIT)].name].append(row)
                self.read += 1
        return self.landed()

    def landed(self):
        return sorted((row for rows in self.rows.values() for row in rows), key=lambda r: r["id"])

    def ids(self, most=None):
        return [row["id"] for row in self.land(most)]
