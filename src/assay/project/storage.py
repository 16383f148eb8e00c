"""Where a lake is stored, and the endpoints of object stores."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Literal
from urllib.parse import quote, unquote

from pydantic import AfterValidator

from assay.errors import UsageError
from assay.project.secrets import conceal

Cloud = Literal["s3", "azure", "gs"]

_BUCKET = re.compile(r"((?:s3a?|gs)://[\w.-]+|abfss?://[\w$-]+@[\w.-]+)(?:/(.*))?", re.DOTALL)
_VARIABLES: dict[Cloud, tuple[str, str]] = {
    "s3": ("AWS_ENDPOINT_URL", "AWS_ALLOW_HTTP"),
    "azure": ("AZURE_STORAGE_ENDPOINT", "AZURE_ALLOW_HTTP"),
    "gs": ("GOOGLE_BASE_URL", "GOOGLE_ALLOW_HTTP"),
}
_SECRET = re.compile(r"(AWS|AZURE|GOOGLE)_\w*(_KEY|_SECRET|_TOKEN)")
_SIGNATURE = re.compile(r"\bsig=([^&]+)")


def _endpoint(url: str) -> str:
    if not re.fullmatch(r"https?://[^@?#\s]+", url):
        raise ValueError("write http(s)://host[:port], with no credentials in it")
    return url.rstrip("/")


Endpoint = Annotated[str, AfterValidator(_endpoint)]


@dataclass(frozen=True)
class Storage:
    place: str
    """An absolute folder or a URL."""
    schemas: Mapping[str, str] = field(default_factory=dict)
    """The places of the schemas whose new tables lie elsewhere."""

    def __str__(self) -> str:
        return self.place

    def exists(self) -> bool:
        """A prefix in a bucket does not have to be created."""
        return is_url(self.place) or Path(self.place).exists()


def is_url(path: str) -> bool:
    return "://" in path


def split_url(url: str) -> tuple[str, str]:
    """The bucket's URL, and the key within it. Neither is escaped."""
    if not (match := _BUCKET.fullmatch(url)):
        # The URL is not repeated, as what is wrong with it may be a password.
        raise UsageError(
            f"A URL that starts with {url.partition('://')[0]}:// is not a valid bucket URL.",
            hint="Write s3://bucket/path, gs://bucket/path or "
            "abfss://container@account.dfs.core.windows.net/path, with no credentials in it.",
        )
    return match[1], "/".join(filter(None, (match[2] or "").split("/")))


def place_of(root: Path, written: str) -> str:
    """A place to write to, in the one spelling that the journal keeps."""
    if not is_url(written):
        return str(root / Path(written).expanduser())
    bucket, key = split_url(written)
    if re.search(r"[?#*%\[\]{}]", key) or {".", ".."} & set(key.split("/")):
        raise UsageError(
            f"A storage path in {bucket} cannot contain `..` or any of ? # * % [ ] {{ }}.",
            hint="Credentials come from the environment.",
        )
    return f"{bucket}/{key}".rstrip("/")


def endpoint_variables() -> dict[str, str]:
    """The part of the environment that says where the stores are. It holds no credentials."""
    names = (name for pair in _VARIABLES.values() for name in pair)
    return {name: os.environ[name] for name in names if name in os.environ}


def prepare_clients(endpoints: Mapping[Cloud, str]) -> None:
    """The environment is all that Sail reads, and obstore and delta-rs read the same names."""
    for cloud, url in endpoints.items():
        endpoint, allow_http = _VARIABLES[cloud]
        os.environ[endpoint] = url
        if url.startswith("http:"):
            os.environ[allow_http] = "true"
    for name, value in os.environ.items():
        if _SECRET.fullmatch(name) and len(value) >= 16:  # a short one is a word like `test`
            conceal(value)
            for signature in map(unquote, _SIGNATURE.findall(value)):
                conceal(signature)
                conceal(quote(signature, safe=""))
