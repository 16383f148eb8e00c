"""A Spark Connect URL, whose parameters may be secrets."""

from dataclasses import dataclass, field
from urllib.parse import quote, unquote, urlsplit
from uuid import uuid4

from assay.errors import UsageError
from assay.project.secrets import conceal

_PUBLIC = ("use_ssl", "user_id", "user_agent", "session_id", "grpc_max_message_size")
_SHORTEST_SECRET = 8


@dataclass(frozen=True)
class Address:
    server: str
    """Such as `sc://host:15002`. It is the only part that may be shown."""
    parameters: dict[str, str] = field(repr=False)

    def new_session(self) -> str:
        every = {**self.parameters, "session_id": str(uuid4())}
        return f"{self.server}/" + "".join(f";{k}={quote(v, safe='')}" for k, v in every.items())


def parse_address(url: str) -> Address:
    server, *rest = url.split(";")
    pairs = [part.partition("=") for part in rest if part]
    for key, _, value in pairs:
        # Other parameters go out as headers, such as an API key. Short ones would blank out words.
        if key == "token" or (key not in _PUBLIC and len(value) >= _SHORTEST_SECRET):
            conceal(value)
            conceal(unquote(value))
    if not (_is_server(server) and all(equals for _, equals, _ in pairs)):
        raise UsageError(
            "The engine is neither `embedded` nor the URL of a Spark Connect server.",
            hint="Write it as sc://host:15002, or as sc://host:443/;use_ssl=true;token=TOKEN.",
        )
    return Address(server.rstrip("/"), {key: unquote(value) for key, _, value in pairs})


def _is_server(text: str) -> bool:
    try:
        parts = urlsplit(text)
        plain = text.rstrip("/") == f"sc://{parts.netloc}" and "@" not in parts.netloc
        return plain and bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False
