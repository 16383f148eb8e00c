import os

import pytest
from hypothesis import HealthCheck, settings

from assay.engine.engine import Engine
from real_spark import SMALL_QUERIES, running_spark
from sandbox import Sandbox
from scripts.scenarios import REAL_CRM

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

# Too slow for CI, which takes a skip for a failure. `make test-spark` runs them.
if not os.environ.get("ASSAY_ENGINE"):
    collect_ignore = ["examples/test_on_both_engines.py", "cluster/test_on_a_bucket.py"]


@pytest.fixture(scope="session")
def engine():
    started = Engine()
    yield started
    started.close()


@pytest.fixture
def box(tmp_path):
    return Sandbox(tmp_path)


@pytest.fixture
def embedded(monkeypatch):
    """For a test that `make test-spark` cannot run on its cluster."""
    monkeypatch.delenv("ASSAY_ENGINE", raising=False)


@pytest.fixture
def fresh_workers(monkeypatch):
    """The cluster of `make test-spark` does not isolate sessions' artifacts. This server does."""
    if os.environ.get("ASSAY_ENGINE", "embedded") == "embedded":
        yield
        return
    with running_spark(SMALL_QUERIES | {"spark.sql.artifact.isolation.enabled": "true"}) as url:
        monkeypatch.setenv("ASSAY_ENGINE", url)
        yield


def pytest_runtest_setup(item):
    if item.get_closest_marker("real_crm") and not REAL_CRM.is_dir():
        pytest.skip("The real CRM files are not part of the project.")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    """CI has all that the tests need, apart from the real CRM files, so a skip there fails."""
    report = yield
    excused = hasattr(report, "wasxfail") or item.get_closest_marker("real_crm")
    if report.skipped and not excused and os.environ.get("ASSAY_NO_SKIPS"):
        report.outcome, report.longrepr = "failed", f"Nothing may be skipped: {report.longrepr}"
    return report
