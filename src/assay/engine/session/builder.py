"""Makes `SparkSession.builder` give the session that pipeline code already has."""

from collections.abc import Mapping
from typing import Any

_HOSTING = {
    "appName",
    "master",
    "remote",
    "enableHiveSupport",
    "serverless",
    "profile",
    "clusterId",
}


class Builder:
    def __init__(self, session: Any) -> None:
        self._session = session

    def config(
        self,
        key: str | None = None,
        value: Any = None,
        conf: Any = None,
        *,
        map: Mapping[str, Any] | None = None,
    ) -> "Builder":
        pairs = {**dict(conf.getAll() if conf else ()), **(map or {})}
        for name, setting in {**pairs, **({key: value} if key else {})}.items():
            self._session.conf.set(name, setting)
        return self

    def getOrCreate(self) -> Any:  # noqa: N802
        return self._session

    create = getOrCreate

    def __getattr__(self, name: str) -> Any:
        if name not in _HOSTING:
            raise AttributeError(f"SparkSession.builder has no `{name}`.")
        return lambda *args, **kwargs: self
