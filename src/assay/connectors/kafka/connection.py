"""Which brokers to talk to, and with which client settings."""

import ipaddress
import logging
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from importlib.util import find_spec
from typing import Any, TypeVar
from urllib.parse import parse_qsl

from assay.connectors.kafka.java_settings import from_java, without_consumers
from assay.connectors.kafka.security import translated
from assay.errors import CodeError, UsageError
from assay.project.paths import PathMap
from assay.project.secrets import redact
from assay.project.unmapped import UnmappedError

SCHEME = "kafka://"
Client = TypeVar("Client")

_SERVERS = "bootstrap.servers"
_OURS = (
    *("auto.offset.reset", "enable.auto.commit", "enable.partition.eof", "transactional.id"),
    "metadata.broker.list",  # another name for the servers, which would get past their mapping
)

# librdkafka would write to standard error itself, past the blanking of secrets.
_LOG = logging.getLogger(__name__)
_LOG.addHandler(logging.NullHandler())
_LOG.propagate = False


@dataclass(frozen=True)
class Connection:
    settings: Mapping[str, str] = field(repr=False)

    @property
    def servers(self) -> str:
        return self.settings[_SERVERS]

    def open(
        self,
        client: Callable[[dict[str, Any]], Client],
        on_error: Callable[[Any], None],
        defaults: Mapping[str, Any],
    ) -> Client:
        from confluent_kafka import KafkaException

        ours = {"client.id": "assay", "enable.metrics.push": False, **defaults}
        try:
            return client({**ours, **self.settings, "error_cb": on_error, "logger": _LOG})
        except KafkaException as error:
            cause = redact(error.args[0].str())
        raise CodeError(f"The Kafka client refuses its settings: {cause}")


def connection_for(options: Mapping[str, str], path_map: PathMap, *, writing: bool) -> Connection:
    """From the options that start with `kafka.`. It makes no connection."""
    lowered = {key.lower(): value for key, value in options.items()}
    given = {k.removeprefix("kafka."): v for k, v in lowered.items() if k.startswith("kafka.")}
    if not given.get(_SERVERS, "").strip():
        raise CodeError("The option `kafka.bootstrap.servers` is missing.")
    if writing:
        given = without_consumers(given)
    if taken := [key for key in given if key in _OURS or key.endswith("serializer")]:
        raise CodeError(f"`kafka.{taken[0]}` cannot be set: Assay manages it.")
    given |= _mapped(given[_SERVERS], path_map, writing=writing)
    if given.get("security.protocol", "").lower() == "plaintext":
        given = {key: value for key, value in given.items() if not key.startswith(("sasl", "ssl"))}
    settings = from_java(given, writing=writing)
    if find_spec("confluent_kafka") is None:
        hint = "Install it with: pip install 'assay-lakehouse[kafka]'"
        raise UsageError("Kafka needs the package confluent-kafka.", hint=hint)
    return Connection(translated(settings, path_map))


def _mapped(servers: str, path_map: PathMap, *, writing: bool) -> dict[str, str]:
    """A broker is treated as a path is: only one on this machine is read without being mapped."""
    listed = [server.strip().rpartition("://")[2] for server in servers.split(",")]
    spelt = SCHEME + ",".join(listed)
    target = path_map.mapped(spelt)
    if target is None and (writing or not all(map(_is_loopback, listed))):
        verb = "written to" if writing else "read from"
        raise UnmappedError(
            f"The broker {spelt} is not mapped, so nothing is {verb} it.",
            paths=[spelt],
            guess="To use that very broker, map it to itself.",
        )
    if target and not target.startswith(SCHEME):
        raise UsageError(f"`paths` must map {spelt} to {SCHEME}HOST:PORT.")
    address, _, settings = (target or spelt).removeprefix(SCHEME).partition("?")
    return {**dict(parse_qsl(settings)), _SERVERS: address}


def _is_loopback(server: str) -> bool:
    host = server.rpartition(":")[0].strip("[]") or server
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"
