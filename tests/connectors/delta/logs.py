"""Writes Delta logs action by action, for what delta-rs does not write."""

import json
import os
import struct
import zlib
from urllib.parse import quote

import pyarrow as pa
import pyarrow.parquet as pq
from pyroaring import BitMap64


def column(name, kind="long", physical=None):
    notes = {"delta.columnMapping.physicalName": physical} if physical else {}
    return {"name": name, "type": kind, "nullable": True, "metadata": notes}


def metadata(*columns, parts=(), **properties):
    schema = {"type": "struct", "fields": [column("id"), *columns]}
    settings = {"enableChangeDataFeed": "true", **properties}
    if any(one["metadata"] for one in columns):
        settings["columnMapping.mode"] = "name"
    described = {"id": "t", "schemaString": json.dumps(schema), "partitionColumns": list(parts)}
    return {
        "metaData": described | {"configuration": {f"delta.{k}": v for k, v in settings.items()}}
    }


def protocol(*features, reader=3):
    listed = {"readerFeatures": features, "writerFeatures": features}
    return {"protocol": {"minReaderVersion": reader, "minWriterVersion": 7, **listed}}


def removal(add):
    return {"remove": add["add"]}


class Log:
    def __init__(self, folder):
        self.folder, self.version = folder, -1
        (folder / "_delta_log").mkdir()

    def commit(self, *actions, modified=None):
        self.version += 1
        first = [protocol("deletionVectors", "columnMapping")] * (self.version == 0)
        self.path(self.version).write_text("\n".join(map(json.dumps, [*first, *actions])))
        if modified:
            os.utime(self.path(self.version), (modified, modified))

    def path(self, version):
        return self.folder / f"_delta_log/{version:020}.json"

    def add(self, ids, partition=None, **columns):
        name = f"part {len(list(self.folder.iterdir()))}.parquet"
        pq.write_table(pa.table({"id": list(ids), **columns}), self.folder / name)
        listed = {"path": quote(name), "size": 1, "modificationTime": 1, "dataChange": True}
        return {"add": listed | {"partitionValues": partition or {}}}

    def masked(self, add, rows):
        data = struct.pack("<I", 1681511377) + BitMap64(rows).serialize()
        path = self.folder / f"vector{len(list(self.folder.iterdir()))}.bin"
        size, checksum = struct.pack(">I", len(data)), struct.pack(">I", zlib.crc32(data))
        path.write_bytes(b"\1" + size + data + checksum)
        vector = {"storageType": "p", "pathOrInlineDv": path.as_uri(), "offset": 1}
        vector |= {"sizeInBytes": len(data), "cardinality": len(rows)}
        return {"add": add["add"] | {"deletionVector": vector}}
