"""Starts real Spark on loopback, for the tests that have the `spark` marker.

Full PySpark cannot share an environment with its client, so it lives in the folder that
ASSAY_SPARK_ENV names: `.venv-spark` in the repository, unless that is set.

As a program, it runs a command with ASSAY_ENGINE naming a new standalone cluster:

    python tests/real_spark.py pytest tests/flows
"""

import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import pytest

_JVM = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"
SMALL_QUERIES = {
    "spark.driver.memory": "1g",
    "spark.executor.memory": "768m",
    "spark.driver.extraJavaOptions": _JVM,
    "spark.executor.extraJavaOptions": _JVM,
    "spark.sql.adaptive.enabled": "false",
    "spark.sql.codegen.wholeStage": "false",
    "spark.sql.shuffle.partitions": "1",
}
ON_LOOPBACK = {
    "spark.driver.host": "127.0.0.1",
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
}
_MANY_SESSIONS = {
    # Spark would start Python anew for each session, and leave it running until the executor ends.
    "spark.sql.artifact.isolation.enabled": "false",
}
_SERVER = """
import json, sys
from pyspark.sql import SparkSession

SparkSession.builder.config(map={
    "spark.plugins": "org.apache.spark.sql.connect.SparkConnectPlugin",
    "spark.connect.grpc.binding.address": "127.0.0.1",
    **json.loads(sys.argv[1]),
}).getOrCreate().sparkContext.setLogLevel("OFF")
print("ready", flush=True)
sys.stdin.read()  # ends when the tests do, however they end; the JVM then follows
"""
_DAEMON = """
import os, signal, subprocess, sys
import pyspark

launcher = f"{pyspark.__path__[0]}/bin/spark-class"
subprocess.Popen([launcher, *sys.argv[1:]], stdin=subprocess.DEVNULL)
sys.stdin.read()
os.killpg(0, signal.SIGKILL)  # its own group, which holds a worker's executors
"""


def spark_python():
    """The interpreter that has full PySpark. Skips the test if there is none, or no Java."""
    folder = Path(os.environ.get("ASSAY_SPARK_ENV", Path(__file__).parents[1] / ".venv-spark"))
    python = folder.absolute() / "bin" / "python"
    if not python.exists():
        pytest.skip(f"needs full PySpark in {folder}; set ASSAY_SPARK_ENV to its environment")
    if not (shutil.which("java") or os.environ.get("JAVA_HOME")):
        pytest.skip("needs Java 17 or newer")
    return python


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@contextmanager
def started(code, *arguments):
    """A process with a group of its own, and the file that holds its log."""
    python = spark_python()
    inherited = {k: v for k, v in os.environ.items() if not k.startswith(("SPARK_", "PYTHON"))}
    with (
        tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch,
        Path(scratch, "log").open("w") as log,
        subprocess.Popen(
            [python, "-c", code, *map(str, arguments)],
            cwd=scratch,
            env={
                **inherited,
                "SPARK_LOCAL_IP": "127.0.0.1",
                "SPARK_LOCAL_DIRS": scratch,
                "SPARK_WORKER_DIR": scratch,
                "SPARK_DAEMON_MEMORY": "256m",
                "SPARK_DAEMON_JAVA_OPTS": f"{_JVM} -Dspark.master.rest.enabled=false",
                "PYSPARK_PYTHON": str(python),
                "TZ": "UTC",
            },
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=log,
            text=True,
            start_new_session=True,
        ) as process,
    ):
        try:
            yield process, Path(log.name)
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def await_ready(server, log):
    if not any(line.strip() == "ready" for line in server.stdout):
        pytest.fail(f"Spark did not start:\n{log.read_text()[-2000:]}")


@contextmanager
def running_spark(conf=SMALL_QUERIES):
    """Gives the `sc://` URL of a Connect server, in local mode unless `conf` names a master."""
    port = free_port()
    conf = {"spark.master": "local[1]", "spark.connect.grpc.binding.port": str(port), **conf}
    with started(_SERVER, json.dumps(ON_LOOPBACK | conf)) as (server, log):
        await_ready(server, log)
        yield f"sc://127.0.0.1:{port}"


@dataclass(frozen=True)
class Cluster:
    url: str
    workers: list[int]
    """Their process groups."""


@contextmanager
def running_cluster(conf=SMALL_QUERIES):
    """A standalone master, two workers of one core each, and a Connect server."""
    port = free_port()
    master = f"spark://127.0.0.1:{port}"
    with ExitStack() as stack:

        def daemon(name, *arguments):
            where = ("--host", "127.0.0.1", "--webui-port", 0)
            main = f"org.apache.spark.deploy.{name}"
            return stack.enter_context(started(_DAEMON, main, *where, *arguments))[0].pid

        daemon("master.Master", "--port", port)
        workers = [daemon("worker.Worker", "--cores", 1, "--memory", "4g", master) for _ in "ab"]
        both_executors = {
            "spark.cores.max": "2",
            "spark.scheduler.minRegisteredResourcesRatio": "1",
            "spark.scheduler.maxRegisteredResourcesWaitingTime": "300s",
        }
        server = running_spark({**conf, **both_executors, "spark.master": master})
        yield Cluster(stack.enter_context(server), workers)


@pytest.fixture(scope="module")
def spark_url():
    """Import it into a test module. One server runs at a time."""
    with running_spark() as url:
        yield url


if __name__ == "__main__":
    with running_cluster(SMALL_QUERIES | _MANY_SESSIONS) as cluster:
        sys.exit(subprocess.call(sys.argv[1:], env={**os.environ, "ASSAY_ENGINE": cluster.url}))
