"""Clients for object stores, and what their failures mean."""

import errno
import os
import re
import time
from collections.abc import Callable
from datetime import timedelta
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

from assay.errors import UsageError
from assay.project.secrets import redact
from assay.project.storage import split_url

T = TypeVar("T")

TRIES = 3
"""obstore repeats a request itself, but not one that may have taken effect, nor a cut answer."""

_RETRIES = {"max_retries": 4, "retry_timeout": timedelta(minutes=1)}
_QUERY = re.compile(r"(https?://[^\s?]*)\?\S*")


def ask(url: str, request: Callable[[Any, str], T], tries: int = TRIES) -> T:
    """Call `request` with the bucket's client and the key. Any failure is an OSError."""
    from obstore import exceptions

    bucket, key = split_url(url)
    try:
        return request(client(bucket), key)
    except FileNotFoundError:
        raise FileNotFoundError(errno.ENOENT, f"{url} was not found") from None
    except (exceptions.BaseError, ValueError) as error:
        # The failure of a listing has no type of its own.
        if re.search("401 Unauthorized|403 Forbidden", str(error)):
            denial = f"Access to {url} is denied. Check the credentials and their permissions"
            raise PermissionError(errno.EACCES, denial) from None
        if "404 Not Found" in str(error):
            raise FileNotFoundError(errno.ENOENT, f"The bucket {bucket} was not found") from None
        if tries == 1 or not isinstance(error, exceptions.GenericError):
            raise OSError(errno.EIO, f"{url}: {cause_of(error)}") from None
    time.sleep(0.2)
    return ask(url, request, tries - 1)


def cause_of(error: Exception) -> str:
    """A client's message, without the queries of its URLs, which may hold a signature."""
    cause = redact(_QUERY.sub(r"\1", str(error).partition("\n\nDebug source")[0]))
    return " ".join(cause.split())


def client(bucket: str) -> Any:
    """One for each bucket, until the settings in the environment change."""
    prefixes = ("AWS_", "AZURE_", "GOOGLE_")
    return _client(bucket, *((k, os.environ[k]) for k in os.environ if k.startswith(prefixes)))


def delta_options(url: str) -> dict[str, str] | None:
    """delta-rs reads the environment, but no AWS profile once an endpoint is set."""
    if not url.startswith("s3") or not (profile := _aws_profile()):
        return None
    keys = profile()
    names = {"access_key_id": "access_key_id", "secret_access_key": "secret_access_key"}
    names["token"] = "session_token"
    return {f"aws_{name}": keys[key] for key, name in names.items() if keys[key]}


@cache
def _client(bucket: str, *_environment: tuple[str, str]) -> Any:
    from obstore.store import from_url

    options: dict[str, Any] = {"retry_config": _RETRIES}
    if bucket.startswith("s3") and (profile := _aws_profile()):
        options["credential_provider"] = profile
    return from_url(bucket, **options)


def _aws_profile() -> Any:
    """obstore knows keys and roles, but does not read the files of the AWS command line."""
    files = (
        os.environ.get("AWS_SHARED_CREDENTIALS_FILE", "~/.aws/credentials"),
        os.environ.get("AWS_CONFIG_FILE", "~/.aws/config"),
    )
    if "AWS_ACCESS_KEY_ID" in os.environ or not any(Path(f).expanduser().exists() for f in files):
        return None
    try:
        from obstore.auth.boto3 import Boto3CredentialProvider
    except ImportError:
        raise UsageError(
            "An AWS profile is read with boto3, which is not installed.",
            hint="Run pip install 'assay-lakehouse[aws]', or set AWS_ACCESS_KEY_ID and its secret.",
        ) from None
    try:
        # boto3 renews keys that have less than ten minutes left.
        return Boto3CredentialProvider(ttl=timedelta(minutes=9))
    except Exception as error:
        raise UsageError(f"The AWS profile gives no credentials: {error}") from None
