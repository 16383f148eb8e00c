"""The one place that tells a folder from a bucket."""

from pathlib import Path
from urllib.parse import unquote

from assay.project.storage import is_url
from assay.storage.bucket_path import BucketPath
from assay.storage.local_path import LocalPath
from assay.storage.path import StoragePath


def storage_path(place: str, root: str | None = None) -> StoragePath:
    """With a root, the place starts there unless it is absolute or a URL."""
    if is_url(place):
        return BucketPath(place)
    if root is None:
        return LocalPath(place)
    if is_url(root) and not place.startswith("/"):
        return BucketPath(f"{root}/{place}")
    return LocalPath(str(Path(root, place)))


def path_of_url(url: str) -> str:
    """The reverse of `StoragePath.url`."""
    return unquote(url.removeprefix("file://").replace("s3a://", "s3://", 1))
