"""The one connection to the embedded engine, which all of the process's sessions share."""

from typing import Any
from uuid import uuid4

import grpc
from pyspark.sql.connect.client import ChannelBuilder, DefaultChannelBuilder

from assay.engine.embedded.port import HOST

_OPTIONS = [
    *ChannelBuilder.GRPC_DEFAULT_OPTIONS,
    ("grpc.client_idle_timeout_ms", 2**31 - 1),  # never, as it could not connect again
    ("grpc.enable_http_proxy", 0),
]


class SharedChannel:
    """A gRPC channel that outlives the sessions which close or copy it."""

    def __init__(self, port: int) -> None:
        self._target = f"{HOST}:{port}"
        self._channel = grpc.insecure_channel(f"ipv4:{self._target}", _OPTIONS)

    def answers(self, seconds: float | None = None) -> bool:
        """The first call connects. It needs no session."""
        try:
            self._channel.unary_unary("/grpc.health.v1.Health/Check")(b"", timeout=seconds)
        except grpc.RpcError:
            return False
        return True

    def new_session(self) -> DefaultChannelBuilder:
        return _Lender(f"sc://{self._target}/;session_id={uuid4()}", self)

    def close(self) -> None:
        pass

    def __deepcopy__(self, memo: object) -> "SharedChannel":
        return self

    def __getattr__(self, name: str) -> Any:
        return getattr(self._channel, name)


class _Lender(DefaultChannelBuilder):
    def __init__(self, url: str, channel: SharedChannel) -> None:
        super().__init__(url)
        self._shared = channel

    def toChannel(self) -> Any:  # noqa: N802
        return self._shared
