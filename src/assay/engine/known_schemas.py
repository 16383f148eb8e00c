"""Remembers plans' columns. An update asks for the same ones many times, and again each round."""

from hashlib import blake2b

from pyspark.sql.types import StructType

from assay.logical import tree
from assay.logical.long.schemas import LongSchemas
from assay.logical.plan_ids import renumbered
from assay.logical.resolver import Resolver
from assay.logical.tree import Relation

_MOST = 1024


class KnownSchemas:
    def __init__(self, analyze: Resolver) -> None:
        self._analyze = analyze
        self._known: dict[bytes, StructType] = {}
        self._long = LongSchemas()

    def of(self, plan: Relation) -> StructType:
        if any(node.HasField("read") for node in tree.walk(plan)):  # files can change
            return self._analyze(plan)
        return self._long.of(plan, self._remembered)

    def _remembered(self, plan: Relation) -> StructType:
        key = blake2b(renumbered(plan).SerializeToString(deterministic=True)).digest()
        if (schema := self._known.get(key)) is None:
            if len(self._known) >= _MOST:
                self._known = {}
            schema = self._known[key] = self._analyze(plan)
        return StructType(list(schema))  # `add` changes a schema in place

    def forget(self) -> None:
        """For when a setting or a function has changed."""
        self._known, self._long = {}, LongSchemas()
