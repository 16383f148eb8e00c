"""Turns the settings of Kafka's Java client, which Spark uses, into librdkafka's."""

import re
from collections.abc import Mapping

from assay.errors import UnsupportedError

# Tuning that changes no message, what Java has dropped, and what it leaves to a schema registry.
_NO_EFFECT = re.compile(
    r"""max\.poll\.records | default\.api\.timeout\.ms | exclude\.internal\.topics
    | buffer\.memory | max\.block\.ms | (send|receive)\.buffer\.bytes | client\.dns\.lookup
    | metadata\.(max\.idle\.ms|recovery\..+) | socket\.connection\.setup\.timeout\.max\.ms
    | metrics\..+ | metric\.reporters | auto\.include\.jmx\.reporter | security\.providers
    | partitioner\.(adaptive\.partitioning\.enable|availability\.timeout\.ms) | transaction\..+
    | timeout\.ms | metadata\.fetch\.timeout\.ms | block\.on\.buffer\.full | zookeeper\..+
    | schema\.registry\..+ | basic\.auth\..+""",
    re.VERBOSE,
)
# Pipelines often give a read and a sink the same options, and Java's producer passes these over.
_CONSUMERS = re.compile(
    r"""auto\.offset\.reset | enable\.auto\.commit | (key|value)\.deserializer | isolation\.level
    | (group|fetch|max\.poll)\..+ | (session\.timeout|(heartbeat|auto\.commit)\.interval)\.ms
    | max\.partition\.fetch\.bytes | partition\.assignment\.strategy | check\.crcs""",
    re.VERBOSE,
)
_RENAMED = {"fetch.max.wait.ms": "fetch.wait.max.ms", "max.request.size": "message.max.bytes"}
# Java takes numbers beyond these. The nearest one serves as well.
_RANGES = {
    "batch.size": (1, 2**31 - 1),
    "compression.level": (-1, 12),
    "connections.max.idle.ms": (0, 2**31 - 1),
    "linger.ms": (0, 60_000),
    "message.max.bytes": (1000, 10**9),
    "metadata.max.age.ms": (1000, 86_400_000),
    "reconnect.backoff.max.ms": (0, 3_600_000),
    "reconnect.backoff.ms": (0, 3_600_000),
    "request.timeout.ms": (1, 900_000),
    "retry.backoff.max.ms": (1, 300_000),
    "retry.backoff.ms": (1, 300_000),
    "socket.connection.setup.timeout.ms": (1000, 2**31 - 1),
}
_CODECS = ("gzip", "lz4", "zstd")
_BY_KEY = "murmur2_random"  # a key goes to the partition that Java's client gives it
_PARTITIONERS = {
    "": _BY_KEY,
    "internals.DefaultPartitioner": _BY_KEY,
    "RoundRobinPartitioner": "random",
    "UniformStickyPartitioner": "random",
}
_JAVA_PRODUCER = re.compile(r"^(kafkashaded\.)?org\.apache\.kafka\.clients\.producer\.")
_IN_FLIGHT = "max.in.flight.requests.per.connection"
_MOST_IDEMPOTENT_IN_FLIGHT = 5


def without_consumers(settings: Mapping[str, str]) -> dict[str, str]:
    return {key: value for key, value in settings.items() if not _CONSUMERS.fullmatch(key)}


def from_java(settings: Mapping[str, str], *, writing: bool) -> dict[str, str]:
    """A name that is not Java's is left for librdkafka to take or refuse."""
    made = {
        _RENAMED.get(key, key): value if key.startswith(("sasl", "ssl")) else value.strip()
        for key, value in settings.items()
        if not _NO_EFFECT.fullmatch(key)
    }
    for key in ("interceptor.classes", "config.providers"):
        if classes := made.pop(key, ""):
            raise _java_code(key, classes)
    partitioner = made.pop("partitioner.class", ""), made.pop("partitioner.ignore.keys", "")
    levels = {codec: made.pop(f"compression.{codec}.level", "") for codec in _CODECS}
    if writing:
        if level := levels.get(made.get("compression.type", "")):
            made["compression.level"] = level
        made = {"partitioner": _partitioner(*partitioner), **_producer_defaults(made), **made}
    return _within_ranges(made)


def _producer_defaults(settings: Mapping[str, str]) -> dict[str, str]:
    """As in Java, a setting that rules idempotence out turns it off, unless it is asked for."""
    possible = (
        settings.get("acks", settings.get("request.required.acks", "all")).lower() in ("all", "-1")
        and _number(settings.get("retries")) != 0
        and (_number(settings.get(_IN_FLIGHT)) or 0) <= _MOST_IDEMPOTENT_IN_FLIGHT
    )
    defaults = {"message.max.bytes": str(1 << 20), "enable.idempotence": str(possible).lower()}
    if settings.get("enable.idempotence", defaults["enable.idempotence"]).lower() == "false":
        defaults[_IN_FLIGHT] = "1"  # or a request that is repeated could fall behind a later one
    return defaults


def _partitioner(name: str, ignore_keys: str) -> str:
    if not name and ignore_keys.lower() == "true":
        return "random"
    if found := _PARTITIONERS.get(_JAVA_PRODUCER.sub("", name)):
        return found
    raise _java_code("partitioner.class", name, "Give the rows a column `partition` instead.")


def _within_ranges(settings: Mapping[str, str]) -> dict[str, str]:
    numbers = {
        key: min(max(number, low), high)
        for key, (low, high) in _RANGES.items()
        if (number := _number(settings.get(key))) is not None
    }
    first, longest = "reconnect.backoff.ms", "reconnect.backoff.max.ms"
    if first in numbers or longest in numbers:  # librdkafka refuses a longest below the first
        numbers.setdefault(longest, numbers.get(first, 0))
        numbers[first] = min(numbers.get(first, 50), numbers[longest])
    return {**settings, **{key: str(number) for key, number in numbers.items()}}


def _number(text: str | None) -> int | None:
    return int(text) if text and re.fullmatch(r"[+-]?[0-9]+", text) else None


def _java_code(key: str, value: str, hint: str = "Leave the option out.") -> UnsupportedError:
    return UnsupportedError(
        f"`kafka.{key}` names {value}, which is Java code and cannot run here.", hint=hint
    )
