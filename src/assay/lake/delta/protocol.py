"""Which protocol a table's columns need, and how it is raised without losing a feature."""

from collections.abc import Iterator

from pyspark.sql.types import StructType, TimestampNTZType

from assay.lake.delta import schemas
from assay.lake.delta.log_files import Action, LogFiles, commit_info, of_kind

_LEAST = {"minReaderVersion": 1, "minWriterVersion": 2}
_NTZ = ["timestampNtz"]
_WITH_NTZ = {
    "minReaderVersion": 3,
    "minWriterVersion": 7,
    "readerFeatures": _NTZ,
    "writerFeatures": _NTZ,
}
_LISTING_READER, _LISTING_WRITER = 3, 7
# Before protocols listed their features, a writer version stood for all those up to it.
_SINCE_WRITER = {
    "appendOnly": 2,
    "invariants": 2,
    "checkConstraints": 3,
    "changeDataFeed": 4,
    "generatedColumns": 4,
    "columnMapping": 5,
    "identityColumns": 6,
}


def raised(protocol: Action | None, schema: StructType) -> Action:
    """All that it has, and what the schema needs. A new table has none yet."""
    protocol = protocol or _LEAST
    if needs_feature_list(schema):
        protocol = _united(protocol, _WITH_NTZ)
    # Spark takes NOT NULL for an invariant, and reads no table that has one and does not say so.
    return protocol if all(field.nullable for field in schema) else _united(protocol, _LEAST)


def needs_feature_list(schema: StructType) -> bool:
    """Only a protocol that lists its features can allow TIMESTAMP_NTZ."""
    columns = schemas.columns_of(schema, "none").values()
    return any(column.data_type == TimestampNTZType() for column in columns)


def writer_features(protocol: Action) -> set[str]:
    if (writer := protocol["minWriterVersion"]) >= _LISTING_WRITER:
        return set(protocol.get("writerFeatures") or ())
    implied = {name for name, since in _SINCE_WRITER.items() if since <= writer}
    return implied - ({"columnMapping"} - _reader_features(protocol))


def before_lowering(protocol: Action, log: LogFiles) -> Action:
    """With the features that the first release of Assay left out when it rewrote a protocol."""
    if writer_features(protocol) != set(_NTZ):
        return protocol
    for earlier, ours in _protocols_back(log):
        protocol = _united(protocol, earlier)
        if not ours:  # the tool that wrote it may have dropped a feature on purpose
            break
    return protocol


def _protocols_back(log: LogFiles) -> Iterator[tuple[Action, bool]]:
    for version in reversed(log.versions):
        actions = log.commit(version) or []
        ours = "assayEntry" in commit_info(actions)
        yield from ((protocol, ours) for protocol in of_kind(actions, "protocol"))


def _reader_features(protocol: Action) -> set[str]:
    if protocol["minReaderVersion"] >= _LISTING_READER:
        return set(protocol.get("readerFeatures") or ())
    return {"columnMapping"} if protocol["minReaderVersion"] == 2 else set()


def _united(first: Action, second: Action) -> Action:
    """The first itself, if the second adds nothing."""
    if writer_features(second) <= writer_features(first):
        return first
    both = {name: max(first[name], second[name]) for name in _LEAST}
    if both["minReaderVersion"] >= _LISTING_READER:
        both["readerFeatures"] = sorted(_reader_features(first) | _reader_features(second))
    if both["minWriterVersion"] >= _LISTING_WRITER:
        both["writerFeatures"] = sorted(writer_features(first) | writer_features(second))
    return both
