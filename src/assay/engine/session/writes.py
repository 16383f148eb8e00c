"""Reads what `df.write` and `df.writeTo` ask for."""

from pyspark.sql.connect import proto

from assay.errors import UnsupportedError
from assay.logical.names import parse_name
from assay.sql.commands.records import Mode, Target, Write, target_named

_V1, _V2 = proto.WriteOperation, proto.WriteOperationV2
_MODES: dict[int, Mode] = {
    _V1.SAVE_MODE_APPEND: "append",
    _V1.SAVE_MODE_OVERWRITE: "overwrite",
    _V1.SAVE_MODE_IGNORE: "ignore",
}
_V2_MODES: dict[int, Mode] = {
    _V2.MODE_CREATE: "error",
    _V2.MODE_APPEND: "append",
    _V2.MODE_OVERWRITE: "overwrite",
    _V2.MODE_OVERWRITE_PARTITIONS: "overwrite",
    _V2.MODE_REPLACE: "replace",
    _V2.MODE_CREATE_OR_REPLACE: "replace",
}


def write_in(command: proto.Command) -> Write | None:
    if command.HasField("write_operation"):
        return _by_writer(command.write_operation)
    if command.HasField("write_operation_v2"):
        return _by_table_writer(command.write_operation_v2)
    return None


def _by_writer(asked: proto.WriteOperation) -> Write:
    if asked.HasField("bucket_by"):
        raise UnsupportedError("`bucketBy` is not supported.", hint="Delta tables have no buckets.")
    options = {key.lower(): value for key, value in asked.options.items()}
    if asked.with_schema_evolution:
        options["mergeschema"] = "true"
    path, name = asked.path or options.get("path"), asked.table.table_name
    inserts = asked.table.save_method == asked.table.TABLE_SAVE_METHOD_INSERT_INTO
    return Write(
        target=target_named(name, path) if name else Target(path=path),
        rows=asked.input,
        mode=_MODES.get(asked.mode, "append" if inserts else "error"),
        format=asked.source.lower() or "delta",
        options=options,
        properties={k: v for k, v in asked.options.items() if k.startswith("delta.")},
        partition_by=tuple(asked.partitioning_columns),
        existing=inserts,
        casting=inserts,
        by_position=inserts,
    )


def _by_table_writer(asked: proto.WriteOperationV2) -> Write:
    names = [c.unresolved_attribute.unparsed_identifier for c in asked.partitioning_columns]
    if not all(names):
        raise UnsupportedError("A table can be partitioned only by its columns.")
    options = {key.lower(): value for key, value in asked.options.items()}
    if asked.mode == _V2.MODE_OVERWRITE_PARTITIONS:
        options["partitionoverwritemode"] = "dynamic"
    properties = dict(asked.table_properties)
    return Write(
        target=target_named(asked.table_name, properties.pop("location", options.get("path"))),
        rows=asked.input,
        mode=_V2_MODES[asked.mode],
        format=asked.provider.lower() or "delta",
        options=options,
        properties=properties,
        partition_by=tuple(parse_name(name)[0] for name in names),
        existing=asked.mode not in (_V2.MODE_CREATE, _V2.MODE_CREATE_OR_REPLACE),
        replacing=asked.overwrite_condition if asked.mode == _V2.MODE_OVERWRITE else None,
    )
