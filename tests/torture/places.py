"""Where the twins' lakes lie, and what counts as a step there."""

import os
import signal
from contextlib import contextmanager, suppress

from deltalake import DeltaTable

from assay.lake.lake import Lake
from assay.project.project import open_project
from assay.storage import buckets
from object_stores import serving
from torture import faults


class Folder:
    """A step is a system call that changes a file."""

    def storage_for(self, name):
        return ".assay"

    def steps_of(self, job, scratch):
        def counted():
            with faults.failing(0, None) as made:
                job()
            scratch.write_text(str(len(made)))

        assert faults.wait(faults.start(counted)) == 0
        return int(scratch.read_text())

    def start(self, job, step):
        """A child that is killed at this step, unless that is 0."""

        def doomed():
            with faults.failing(step, faults.kill):
                job()

        return faults.start(doomed)

    def wait(self, child):
        return faults.wait(child)


class Bucket:
    """A step is a request that changes an object. It still arrives after its sender is killed."""

    def __init__(self, server):
        self.proxy, self.url = server.proxy, server.new_bucket()

    def storage_for(self, name):
        return f"{self.url}/{name}"

    def steps_of(self, job, _):
        self.proxy.requests.clear()
        assert faults.wait(faults.start(job)) == 0
        return sum(_changes(method) for method, _ in self.proxy.requests)

    def start(self, job, step):
        child, made = faults.start(job), []

        def count(method, _):
            made.extend([method] * _changes(method))
            if step and len(made) == step:
                self.proxy.fault = None
                with suppress(ProcessLookupError):
                    os.kill(child, signal.SIGKILL)

        self.proxy.fault = count
        return child

    def wait(self, child):
        code, self.proxy.fault = faults.wait(child), None
        return code


def _changes(method):
    return method in ("PUT", "POST", "DELETE")


@contextmanager
def opened(kind):
    if kind == "folder":
        yield Folder()
    else:
        with serving(kind) as server:
            yield Bucket(server)


def lake_of(box):
    return Lake(open_project(box.root).storage)


def delta(lake, name):
    url = lake.store.url(f"default/{name}")
    return DeltaTable(url, storage_options=buckets.delta_options(url))
