"""The changes to a table's metadata that a stream or a change feed cannot read across."""

from collections.abc import Sequence

from assay.errors import UsageError
from assay.lake.delta import schemas
from assay.lake.delta.external_table import Commit, ExternalTable, has_feed
from assay.lake.delta.log_files import Action


class MetadataHistory:
    """Of a run of commits that ends at the table's version."""

    def __init__(self, table: ExternalTable, commits: Sequence[Commit]) -> None:
        self._table = table
        self._first = commits[0].version if commits else table.version
        self._changes = [commit for commit in commits if commit.metadata]
        self._misread: dict[str, str | None] = {}

    def obstacle(self, commit: Commit, *, feed: bool, has_rows: bool) -> str:
        """Why the commit cannot be read with the table's present columns, if it cannot."""
        version = commit.version
        try:
            metadata = self._at(version)
            # The rows that it deletes were written under the metadata before it.
            replaces = feed and commit.metadata and commit.removes
            written = [metadata, *([self._at(version - 1)] if replaces else [])]
        except UsageError:
            return f"Its log no longer has the columns of version {version}."
        if feed and not has_feed(metadata):
            return f"Version {version} has no change feed, as that was turned off at the time."
        for one in written if has_rows else ():
            if name := self._misread_in(one, version):
                return f"Its column `{name}` has been replaced since version {version} was written."
        return ""

    def _at(self, version: int) -> Action:
        if not self._changes:
            return self._table.metadata
        earlier = (c.metadata for c in reversed(self._changes) if c.version <= version)
        return next(earlier, None) or self._table.at(min(version, self._first)).metadata

    def _misread_in(self, metadata: Action, version: int) -> str | None:
        mapping, table = schemas.mapping_of(metadata), self._table
        key = mapping + metadata["schemaString"]
        if key not in self._misread:
            old = schemas.columns_of(schemas.schema_of(metadata, table.folder), mapping)
            # Dropping a column leaves the others as they were. Replacing the table may not.
            replaced = any(c.version >= version and (c.adds or c.removes) for c in self._changes)
            lost = (column.name for path, column in old.items() if path not in table.columns)
            self._misread[key] = schemas.misread(old, table.columns) or (
                next(lost, None) if replaced else None
            )
        return self._misread[key]
