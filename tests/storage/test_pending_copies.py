"""Azure may answer a copy with "pending", and carry it out later or never."""

from collections import Counter

import pytest

from assay.lake.store import Store
from assay.project.storage import Storage
from assay.storage import bucket_path
from assay.storage.file_system import storage_path
from storage.small_lake import is_commit

pytestmark = [pytest.mark.stores, pytest.mark.parametrize("server", ["azure"], indirect=True)]


def test_an_update_is_committed_only_once_its_copies_have_ended(lake, box, server):
    proxy, looks, pending_at_commit = server.proxy, Counter(), []

    def fault(method, path):
        if path in proxy.pending:
            looks[path] += 1
            if looks[path] == 3:
                proxy.finish_copy(path)
        if is_commit(method, path):
            pending_at_commit.append(len(proxy.pending))
        return "pend"

    lake.land("a.csv", "1,ann,1\n")
    proxy.fault = fault
    box.run()
    assert (set(looks.values()), pending_at_commit) == ({3}, [0])
    assert lake.ids() == lake.seen_by_others("default/raw") == [1]


def test_a_copy_that_never_ends_is_uploaded_instead(bucket, server, monkeypatch):
    monkeypatch.setattr(bucket_path, "COPY_SECONDS", 0)
    storage_path(f"{bucket}/staged").put(b"rows")
    server.proxy.fault = lambda method, path: "pend"
    storage_path(f"{bucket}/placed").take(storage_path(f"{bucket}/staged"))
    assert (storage_path(f"{bucket}/placed").read(), server.proxy.pending) == (b"rows", {})


def test_a_file_that_is_replaced_is_never_empty(bucket, server):
    store, pending = Store(Storage(bucket)), []
    store.put("live", b"old")
    store.put("clean", b"new")
    server.proxy.fault = lambda method, path: pending.extend(server.proxy.pending) or "pend"
    store.replace("clean", "live")
    assert (store.read("live"), pending) == (b"new", [])
