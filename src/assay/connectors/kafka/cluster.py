"""Asks the brokers which partitions there are, and which offsets those hold."""

from collections.abc import Collection, Mapping
from concurrent.futures import Future, wait
from dataclasses import dataclass, field
from hashlib import sha256
from time import monotonic
from typing import Any

from confluent_kafka import IsolationLevel, KafkaError, KafkaException, TopicCollection
from confluent_kafka import TopicPartition as Place
from confluent_kafka.admin import AdminClient, OffsetSpec  # type: ignore[attr-defined]

from assay.connectors.contract import OutageError
from assay.connectors.kafka.connection import Connection
from assay.connectors.kafka.options import EARLIEST, LATEST, Partition
from assay.project.secrets import redact

PATIENCE_SECONDS = 30
_DOWN_SECONDS = 2


@dataclass
class ClientErrors:
    """What a client reports in the background, where it would go on trying for ever."""

    connection: Connection
    _last: str = "no answer"
    _down_since: float | None = None
    _heard: float = field(default_factory=monotonic)

    def __call__(self, error: KafkaError) -> None:
        if error.code() == KafkaError._ALL_BROKERS_DOWN:
            self._down_since = self._down_since or monotonic()
        else:
            self._last = error.str()

    def answered(self) -> None:
        self._down_since, self._heard = None, monotonic()

    def check(self) -> None:
        down = self._down_since and monotonic() - self._down_since > _DOWN_SECONDS
        if down or monotonic() - self._heard > PATIENCE_SECONDS:
            raise self.error(self._last)

    def error(self, cause: str) -> OutageError:
        return OutageError(
            redact(f"Kafka at {self.connection.servers} cannot be used: {cause.rstrip('.')}."),
            hint="Nothing is lost. The next run goes on from here.",
        )


@dataclass(frozen=True)
class Topic:
    id: str
    """A topic that is deleted and made again has another."""
    partitions: tuple[Partition, ...]


class Cluster:
    def __init__(self, connection: Connection) -> None:
        self._errors = ClientErrors(connection)
        self._admin = connection.open(AdminClient, self._errors, {})
        uncommitted = connection.settings.get("isolation.level", "").lower() == "read_uncommitted"
        self._level = IsolationLevel["READ_UNCOMMITTED" if uncommitted else "READ_COMMITTED"]

    def topic_names(self) -> list[str]:
        # Listing blocks, so first a request that can be abandoned as soon as the brokers are down.
        self._answer(self._admin.describe_cluster(request_timeout=PATIENCE_SECONDS))
        try:
            names = self._admin.list_topics(timeout=PATIENCE_SECONDS).topics
        except KafkaException as error:
            raise self._errors.error(error.args[0].str()) from None
        return sorted(name for name in names if not name.startswith("__"))

    def topics(self, names: Collection[str]) -> dict[str, Topic]:
        """Those of them that exist."""
        if not names:
            return {}
        wanted = TopicCollection(sorted(names))
        asked = self._admin.describe_topics(wanted, request_timeout=PATIENCE_SECONDS)
        answers = {name: self._answer(one, may_lack=True) for name, one in asked.items()}
        return {
            name: Topic(
                sha256(str(found.topic_id).encode()).hexdigest()[:8],
                tuple(sorted(Partition(name, partition.id) for partition in found.partitions)),
            )
            for name, found in answers.items()
            if found
        }

    def offsets(self, wanted: Mapping[Partition, int]) -> dict[Partition, int]:
        """At EARLIEST, at LATEST or at a time. It is -1 where no message is that late."""
        if not wanted:
            return {}
        ends = {EARLIEST: OffsetSpec.earliest(), LATEST: OffsetSpec.latest()}  # type: ignore[no-untyped-call]
        specs = {
            Place(*p): ends.get(at) or OffsetSpec.for_timestamp(at) for p, at in wanted.items()
        }
        asked = self._admin.list_offsets(
            specs, isolation_level=self._level, request_timeout=PATIENCE_SECONDS
        )
        return {Partition(p.topic, p.partition): self._answer(f).offset for p, f in asked.items()}

    def _answer(self, future: Future[Any], *, may_lack: bool = False) -> Any:
        while not wait([future], timeout=0.05).done:
            self._admin.poll(0)
            self._errors.check()
        self._errors.answered()
        try:
            return future.result()
        except KafkaException as error:
            if may_lack and error.args[0].code() == KafkaError.UNKNOWN_TOPIC_OR_PART:
                return None
            raise self._errors.error(error.args[0].str()) from None
