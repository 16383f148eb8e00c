import io
import random

import pytest

from assay.connectors.files.content import Content
from assay.connectors.files.discovery.listing import Listing, Root
from assay.connectors.files.faults import HoldError
from assay.connectors.files.options.parser import parse_options
from assay.errors import UsageError
from assay.lake.erased import erased_files
from assay.lake.erased.erased_list import Erased
from assay.lake.store import Store
from assay.project.storage import Storage
from assay.storage import buckets
from assay.storage.file_system import storage_path
from object_stores import SECRET
from storage.small_lake import ON_S3

pytestmark = pytest.mark.stores

LARGE = random.Random(1).randbytes(11 << 20)


def test_a_large_object_is_read_in_ranges_and_of_one_version(bucket, server):
    staged, url = storage_path(f"{bucket}/staged"), f"{server.new_bucket()}/large"
    with staged.writing() as file:
        file.write(LARGE)
    storage_path(url).take(staged)
    with storage_path(url).open() as file:
        file.seek(-5, io.SEEK_END)
        assert file.read() == LARGE[-5:]
        file.seek(0)
        assert file.read() == LARGE
    with Content(url, len(LARGE)) as content:
        storage_path(url).put(LARGE[::-1])
        with pytest.raises(HoldError, match="cannot be read"):
            content.file.read()


@pytest.mark.parametrize("server", ["azure"], indirect=True)
def test_a_failure_does_not_show_a_signature(bucket, server, monkeypatch):
    monkeypatch.delenv("AZURE_STORAGE_ACCOUNT_KEY")
    monkeypatch.setenv("AZURE_STORAGE_SAS_TOKEN", "sv=2023-11-03&sig=hush%2Bhush")
    server.proxy.fault = lambda method, path: "refuse"
    with pytest.raises(OSError, match="503") as failure:
        buckets.ask(f"{bucket}/x", lambda client, key: client.get(key), tries=1)
    assert "hush" in server.proxy.requests[-1][1]
    assert "hush" not in str(failure.value)


@ON_S3
def test_a_subfolder_that_may_not_be_listed_can_be_noted(bucket, server):
    for name in ("open/a.csv", "shut/b.csv"):
        storage_path(f"{bucket}/in/{name}").put(b"1")
    server.proxy.fault = lambda method, path: "deny" if "shut" in path else None
    options = parse_options("cloudfiles", {"format": "csv"}, None, True)
    listing, unreadable = Listing([Root("/in", f"{bucket}/in")], options), {}
    assert [name for name, _ in listing.files(unreadable)] == ["/in/open/a.csv"]
    assert list(unreadable) == ["/in/shut"]
    with pytest.raises(UsageError, match="denied"):
        listing.files()


@ON_S3
def test_keys_may_come_from_an_aws_profile(bucket, tmp_path, monkeypatch):
    file = tmp_path / "credentials"
    file.write_text(f"[work]\naws_access_key_id = worker\naws_secret_access_key = {SECRET}\n")
    monkeypatch.setenv("AWS_SHARED_CREDENTIALS_FILE", str(file))
    monkeypatch.setenv("AWS_CONFIG_FILE", str(tmp_path / "config"))
    monkeypatch.setenv("AWS_PROFILE", "work")
    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    monkeypatch.delenv("AWS_SECRET_ACCESS_KEY")
    assert buckets.delta_options(bucket)["aws_access_key_id"] == "worker"
    assert storage_path(f"{bucket}/x").put_if_absent(b"mine")
    assert not storage_path(f"{bucket}/x").put_if_absent(b"theirs")


@ON_S3
def test_a_file_stays_known_to_be_free_of_an_erased_record(bucket):
    store, record = Store(Storage(bucket)), Erased("a.csv", input=1, record=1)
    assert not erased_files.is_cleaned(store, record)
    erased_files.note_cleaned(store, [record])
    assert erased_files.is_cleaned(store, record)
