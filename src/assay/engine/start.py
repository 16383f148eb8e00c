"""Starts the engine that a project's settings name."""

import signal
import threading

from assay.engine.engine import Engine
from assay.project.project import Project
from assay.project.secrets import revealed


def open_engine(project: Project) -> Engine:
    if project.settings.engine != "embedded":
        return Engine(url=revealed(project.settings.engine))
    engine = Engine(memory=project.settings.memory)
    # Sail has now put in a handler that shuts it down on Ctrl-C, under our unfinished work.
    if threading.current_thread() is threading.main_thread():
        signal.signal(signal.SIGINT, signal.getsignal(signal.SIGINT))
    return engine
