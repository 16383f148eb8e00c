import pytest

from assay.connectors.files import limits


@pytest.fixture
def small_chunks(monkeypatch):
    """Makes a short file take the path of a long one."""
    monkeypatch.setattr(limits, "CHUNK_BYTES", 128)
    monkeypatch.setattr(limits, "HEAD_BYTES", 64)
