"""Keeps erased records out when their input lands again, even if they have moved within it."""

from array import array
from collections import defaultdict
from collections.abc import Iterable, Iterator, MutableSequence, Sequence, Set
from dataclasses import dataclass, field
from shlex import quote
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql.types import StructType

from assay.connectors.contract import RECORD, Held, Malformed, NewColumns, Receipt, Source, Split
from assay.engine.python_values import records_of
from assay.errors import UsageError
from assay.lake import inputs
from assay.lake.erased import erased_files, erased_list
from assay.lake.erased.erased_list import Erased, fingerprint
from assay.lake.journal.journal import Snapshot
from assay.lake.state import TableState
from assay.lake.store import Store
from assay.logical.schemas import parse_schema
from assay.pipeline.resolve.source_reads import OpenRead


class Screened(NamedTuple):
    numbers: dict[str, set[int]]
    """The records that must not land, by file."""
    held: list[Held]
    """Files in which an erased record may have been edited."""
    deleted: list[Erased]
    """Records that are seen to be gone from their files."""


def screen(store: Store, snapshot: Snapshot, read: OpenRead, splits: Sequence[Split]) -> Screened:
    known = erased_list.by_name(store, snapshot.erasures.values())
    movable, found = _movable(read, known), Screened({}, [], [])
    for split in splits:
        here = [one for one in known.get(split.name, ()) if _is_read_alike(one, read)]
        if read.source.numbers_records:
            found.numbers[split.name] = {one.record for one in here}
        elif wanted := [*here, *movable]:
            search = _search(read, split, wanted)
            found.numbers[split.name] = search.numbers
            gone = [one for one in search.missing if not erased_files.is_cleaned(store, one)]
            if any(_has_new_records(store, search, one) for one in _one_per_list(gone)):
                found.held.append(_may_be_edited(split.name))
            else:
                found.deleted.extend(gone)
    return found


def refuse_edited(store: Store, snapshot: Snapshot, read: OpenRead) -> None:
    """For a full refresh, which would lose the rows of a file that it held."""
    if held := screen(store, snapshot, read, read.splits).held:
        raise UsageError(f"{held[0].name} cannot land. {held[0].cause}")


def vouch_for(store: Store, snapshot: Snapshot, names: Set[str]) -> None:
    """The user has said that these files hold no erased record."""
    known = erased_list.by_name(store, snapshot.erasures.values())
    erased_files.note_cleaned(store, [one for name in names for one in known.get(name, ())])


def refuse_unrecognised(
    store: Store, snapshot: Snapshot, read: OpenRead, table: TableState | None, vouched: Set[str]
) -> None:
    """A changed file may not land if an erased record cannot be recognised or located in it."""
    for erasure in () if read.source.numbers_records else snapshot.erasures.values():
        known = erased_list.by_name(store, [erasure])
        for split in (p for p in read.splits if p.name in known):
            doubtful = [
                one
                for one in known[split.name]
                if not (one.fingerprint and erasure.finished) and split.first_record <= one.record
            ]
            if not doubtful or _is_unchanged(read, split, doubtful[0]):
                continue
            if not erasure.finished:  # it would take the records that now have those origins
                raise UsageError(
                    f"{split.name} has changed, and an erasure of its records is not finished.",
                    hint="`assay maintain` finishes it.",
                )
            landed = inputs.matching(store, table, read.key, "name", [split.name]) if table else []
            since = [one for one in landed if one.entry > erasure.entry and one.first_record == 1]
            if split.name not in vouched and all(o.digest == doubtful[0].digest for o in since):
                raise UsageError(
                    f"Records of {split.name} were erased. It had changed or gone by then, so "
                    "Assay cannot tell whether it still holds them.",
                    hint=f"Once it does not: assay reload {quote(split.name)} --cleaned",
                )


def fingerprints(
    source: Source, split: Split, schema: StructType, salt: str, only: Set[int] | None = None
) -> Iterator[tuple[int, str] | Receipt | Held]:
    """Each record's number and fingerprint, by the columns of `schema`."""
    reading: StructType | None = schema
    while reading is not None:
        items, reading = source.read([split], reading), None
        for item in items:
            if isinstance(item, NewColumns):
                reading = item.schema
                break
            if isinstance(item, Malformed):
                yield item.record, fingerprint(salt, [item.raw])
            elif isinstance(item, pa.RecordBatch):
                yield from _of_batch(item, schema, salt, only)
            else:
                yield item


def _of_batch(
    batch: pa.RecordBatch, schema: StructType, salt: str, only: Set[int] | None
) -> Iterator[tuple[int, str]]:
    if only is not None:
        batch = batch.filter(pa.array([record in only for record in batch[RECORD].to_pylist()]))
    for row in records_of(batch, None):
        yield row[RECORD], fingerprint(salt, [row.get(name) for name in schema.names])


def label_of(read: OpenRead) -> str:
    """Reads of one path in different formats have the same key."""
    options = {key.lower(): value for key, value in dict(read.request.options).items()}
    form = options.get("cloudfiles.format") or options.get("format") or read.request.format
    return f"{read.key} {form.lower()}"


def _is_read_alike(record: Erased, read: OpenRead) -> bool:
    """A read in another format has other records."""
    if record.source in ("", label_of(read)):
        return True
    return bool(set(parse_schema(record.columns).names) & set(read.schema.names))


def _movable(read: OpenRead, known: dict[str, list[Erased]]) -> list[Erased]:
    """Those that may lie in another file by now, as when a table's files are rewritten."""
    own = [one for some in known.values() for one in some if one.source == label_of(read)]
    if read.source.moves_records:
        return own
    if read.request.streaming and read.state:
        return []
    present = {split.name for split in read.splits}
    return [one for one in own if one.name not in present]


@dataclass
class _Search:
    numbers: set[int] = field(default_factory=set)
    missing: list[Erased] = field(default_factory=list)
    """Those that were erased from this stretch of the file, and are not in it."""
    others: dict[tuple[str, str], MutableSequence[int]] = field(default_factory=dict)
    """Hashes of its other records, by the columns and the salt."""


def _search(read: OpenRead, split: Split, wanted: list[Erased]) -> _Search:
    hashes: dict[tuple[str, str], set[str]] = defaultdict(set)
    for one in (one for one in wanted if one.fingerprint):
        hashes[one.columns, one.salt].add(one.fingerprint)
    found, met, digest = _Search(), set(), ""
    for (columns, salt), sought in hashes.items():
        others = found.others[columns, salt] = array("q")
        for item in fingerprints(read.source, split, parse_schema(columns), salt):
            if isinstance(item, Receipt):
                digest = item.digest
            elif isinstance(item, Held):  # the read itself will hold it
                return _Search()
            elif item[1] in sought:
                found.numbers.add(item[0])
                met.add(item[1])
            else:
                others.append(erased_files.short(item[1]))
    matched = {(one.name, one.record) for one in wanted if one.fingerprint in met}
    _place(found, read, split, digest, [o for o in wanted if (o.name, o.record) not in matched])
    return found


def _place(
    found: _Search, read: OpenRead, split: Split, digest: str, unmatched: list[Erased]
) -> None:
    """In the same bytes a record is where it was, even if this release parses it otherwise."""
    unchanged: dict[tuple[str, str], bool] = {}
    for one in unmatched:
        if one.digest and digest:
            is_placed = one.digest == digest
        elif is_placed := one.name == split.name and bool(one.digest or not one.fingerprint):
            if (version := (one.version, one.digest)) not in unchanged:
                unchanged[version] = _is_unchanged(read, split, one)
            is_placed = unchanged[version]
        if is_placed:
            found.numbers.add(one.record)
        elif one.name == split.name and one.fingerprint and split.first_record <= one.record:
            found.missing.append(one)


def _one_per_list(records: list[Erased]) -> Iterable[Erased]:
    return {(one.salt, one.source): one for one in records}.values()


def _has_new_records(store: Store, search: _Search, record: Erased) -> bool:
    now = pa.array(search.others[record.columns, record.salt], pa.int64())
    return not pc.all(pc.is_in(now, erased_files.others(store, record)), min_count=0).as_py()


def _may_be_edited(name: str) -> Held:
    return Held(
        name,
        "It lacks a record that was erased, and has new ones, so that record may have been edited. "
        f"Once it holds none of that data: assay reload {quote(name)} --cleaned",
    )


def _is_unchanged(read: OpenRead, split: Split, record: Erased) -> bool:
    if not record.digest:
        return record.version == split.version
    items = fingerprints(read.source, split, read.schema, "", only=set())
    return any(isinstance(item, Receipt) and item.digest == record.digest for item in items)
