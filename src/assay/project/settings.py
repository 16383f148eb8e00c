"""The keys of assay.yml."""

from pathlib import Path
from typing import Annotated, Any, Literal

import yaml
from pydantic import BaseModel, BeforeValidator, ByteSize, ConfigDict, Field, ValidationError

from assay.errors import UsageError, nearest
from assay.project.advice_settings import AdviceSettings
from assay.project.alert_settings import WatchSettings
from assay.project.signal_settings import SignalSettings
from assay.project.storage import Cloud, Endpoint


def _as_text(value: Any) -> Any:
    """YAML reads `5`, `true` and `2026-01-01` as typed values, but configuration is text."""
    if isinstance(value, bool):
        return str(value).lower()
    return value if value is None or isinstance(value, dict | list) else str(value)


Text = Annotated[str, BeforeValidator(_as_text)]
Days = Annotated[float, Field(ge=0, le=36_500, strict=True)]


class Settings(WatchSettings, BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", populate_by_name=True)

    name: Text | None = None
    libraries: list[str] | None = None
    storage: str = ".assay"
    schema_storage: dict[Text, str] = {}
    """For a schema, the folder or URL that its new tables lie in."""
    endpoints: dict[Cloud, Endpoint] = {}
    catalog: Text = "main"
    default_schema: Text = "default"
    engine: str = "embedded"
    configuration: dict[str, Text] = {}
    paths: dict[str, str] = {}
    tables: dict[str, str] = {}
    late_rows: Literal["include", "quarantine"] = "include"
    memory: ByteSize | None = None
    """The most that the embedded engine holds before it spills to disk."""
    retention_days: Days = 30
    """How long `maintain` keeps old versions."""
    expire_rows: dict[str, Days] = {}
    """For landing tables, how long `maintain` keeps a row after it has landed."""
    expire_quarantine: dict[str, Days] = {}
    signals: SignalSettings = SignalSettings()
    advice: AdviceSettings = AdviceSettings()


# `schema` is a method of pydantic's models, so the field cannot have the key's name.
_FIELDS = {
    "schema" if field == "default_schema" else field: field for field in Settings.model_fields
}


def read_yaml(file: Path) -> dict[str, Any]:
    try:
        values = yaml.safe_load(file.read_bytes()) or {}
    except yaml.YAMLError as error:
        for name in ("context_mark", "problem_mark"):
            if mark := getattr(error, name, None):
                mark.name, mark.buffer = file.name, None  # the line may hold a password
        raise UsageError(f"{file.name} is not valid YAML: {error}") from None
    if not isinstance(values, dict):
        raise UsageError(f"{file.name} must hold keys and values.")
    return values


def parse_settings(values: dict[str, Any], file_name: str) -> Settings:
    for key in values:
        if key not in _FIELDS:
            raise UsageError(f"{file_name}: unknown key `{key}`.", hint=nearest(str(key), _FIELDS))
    try:
        return Settings(**{_FIELDS[k]: value for k, value in values.items() if value is not None})
    except ValidationError as error:
        first = error.errors()[0]
        key = ".".join(map(str, first["loc"])).replace("default_schema", "schema")
        raise UsageError(f"{file_name}: `{key}`: {first['msg']}.") from None
