"""Drives a file source as an update does, and keeps what landed."""

import os
import pickle
import time

import pyarrow as pa
from pyspark.sql.pandas.types import to_arrow_schema

from assay.connectors.contract import RECORD, SPLIT, Held, Malformed, NewColumns, Receipt, Request
from assay.connectors.files.source import file_source
from assay.project.paths import PathMap


class Landing:
    def __init__(self, root, format, schema=None, /, *, path="/landing", streaming=True, **options):
        """`format` such as `cloudFiles.csv` reads with Auto Loader."""
        self.folder = root / "landing"
        self.folder.mkdir(parents=True, exist_ok=True)
        reader, _, inner = format.partition(".")
        given = {**({"cloudFiles.format": inner} if inner else {}), **options}
        request = Request(reader, (path,), tuple(given.items()), schema or "", streaming)
        self.source = file_source(request, PathMap(root, {"/landing": "landing"}), "UTC", None)
        self.offsets, self.landed, self.held, self.digests = {}, {}, {}, {}
        self.schema = None
        self.read = 0

    def write(self, name, content, *, old=False, mode="wb"):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open(mode) as file:
            file.write(content.encode() if isinstance(content, str) else content)
        if old:
            self.age(name)
        return self

    def append(self, name, content):
        return self.write(name, content, mode="ab")

    def age(self, name):
        os.utime(self.folder / name, (time.time() - 3600,) * 2)
        return self

    def update(self):
        source = pickle.loads(pickle.dumps(self.source))
        found = source.discover(self.offsets)
        self.offsets.update(found.offsets)
        self.held = {each.name: each.cause for each in found.held}
        splits = pickle.loads(pickle.dumps(list(found.splits)))
        self.schema = source.schema(splits, self.schema)
        for _ in range(4):
            readings = list(source.read(splits, self.schema))
            held = {each.name: each.cause for each in readings if isinstance(each, Held)}
            grown = [each.schema for each in readings if isinstance(each, NewColumns)]
            if not held and not grown:
                return self._keep(splits, readings)
            self.held.update(held)
            self.schema = grown[0] if grown else self.schema
            splits = [split for split in splits if split.name not in held]
        raise AssertionError("the read does not settle")

    def _keep(self, splits, readings):
        new = [{} for _ in splits]
        for each in readings:
            if isinstance(each, pa.RecordBatch):
                each.validate(full=True)
                assert each.schema.types[:-2] == to_arrow_schema(self.schema, timezone="UTC").types
                for row in each.to_pylist():
                    assert new[row.pop(SPLIT)].setdefault(row.pop(RECORD), row) is row
            elif isinstance(each, Malformed):
                assert new[each.split].setdefault(each.record, each.raw) is each.raw
        receipts = [each for each in readings if isinstance(each, Receipt)]
        assert sorted(receipt.split for receipt in receipts) == list(range(len(splits)))
        for receipt in receipts:
            split, records = splits[receipt.split], new[receipt.split]
            first = split.first_record
            assert sorted(records) == list(range(first, first + receipt.records))
            kept = {n: row for n, row in self.landed.get(split.name, {}).items() if n < first}
            assert len(kept) == first - 1
            self.landed[split.name] = kept | records
            self.offsets[split.name], self.digests[split.name] = receipt.offset, receipt.digest
        self.read = sum(receipt.records for receipt in receipts)
        return self

    def records(self):
        """Rows as dictionaries and malformed records as bytes, by file and record."""
        return [row for _, file in sorted(self.landed.items()) for _, row in sorted(file.items())]

    def rows(self, *names):
        names = names or [name for name in self.schema.names if name != "_rescued_data"]
        rows = [row for row in self.records() if isinstance(row, dict)]
        return [tuple(row.get(name) for name in names) for row in rows]

    def column(self, name):
        return [row[0] for row in self.rows(name)]

    @property
    def malformed(self):
        files = sorted(self.landed.items())
        return [
            (n, raw) for _, file in files for n, raw in sorted(file.items()) if type(raw) is bytes
        ]

    @property
    def types(self):
        return self.schema.simpleString().removeprefix("struct<").removesuffix(">")

    @property
    def cause(self):
        (cause,) = self.held.values()
        return cause
