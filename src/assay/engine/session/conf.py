"""`spark.conf` for users' code. The values stay in this process, as some are secrets."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any

from pyspark.errors import PySparkException

from assay.engine.engine import DEFAULTS, Engine
from assay.errors import CodeError
from assay.project.secrets import revealed

_NO_DEFAULT: Any = object()


class Conf:
    def __init__(self, engine: Engine, values: Mapping[str, str]) -> None:
        self._engine = engine
        self._values = {**DEFAULTS, **values}
        engine.configure(self._values)

    def get(self, key: str, default: str | None = _NO_DEFAULT) -> str | None:
        if key in self._values:
            return revealed(self._values[key])
        if default is not _NO_DEFAULT:
            return default
        if key.startswith("spark."):
            with suppress(PySparkException):
                if (value := self._engine.spark.conf.get(key)) is not None:
                    return value
        raise CodeError(
            f"The setting `{key}` has no value.",
            hint=f"Add it under `configuration` in assay.yml, or pass --conf {key}=VALUE.",
        )

    def set(self, key: str, value: str | int | bool) -> None:
        self._use(
            {**self._values, key: str(value).lower() if isinstance(value, bool) else str(value)}
        )

    def unset(self, key: str) -> None:
        self._use({**DEFAULTS, **{k: v for k, v in self._values.items() if k != key}})

    @property
    def getAll(self) -> dict[str, str]:  # noqa: N802
        return dict(self._values)

    @contextmanager
    def overridden(self, values: Mapping[str, str]) -> Iterator[None]:
        """A dataset's `spark_conf` holds while that dataset is worked on."""
        before = self._values
        self._use({**before, **values})
        try:
            yield
        finally:
            self._use(before)

    def _use(self, values: dict[str, str]) -> None:
        self._values = values
        self._engine.configure(values)
