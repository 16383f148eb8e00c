"""Finds what each table and audit reads, and the tables that cannot be planned."""

from collections.abc import Iterator, Set
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field

from assay.connectors.contract import NoInputError
from assay.errors import AssayError
from assay.pipeline.records import Audit
from assay.planner.compiler import Compiler, NotYetError


@dataclass
class Dependencies:
    compiler: Compiler
    may_stop: Set[str]
    """Tables that an error stops alone. One in any other ends the command."""
    planned: dict[str, frozenset[str]] = field(default_factory=dict)
    deferred: dict[str, NotYetError] = field(default_factory=dict)
    waiting: dict[str, NoInputError] = field(default_factory=dict)
    stopped: dict[str, AssayError] = field(default_factory=dict)

    def find(self, stored: list[str]) -> None:
        self._compile(stored)
        if failed := list(self.stopped):
            # Those that failed only through another can be planned against what it has stored.
            self.compiler.settled |= set(failed)
            self.stopped.clear()
            self._compile(failed)
            self.compiler.settled -= set(failed) - self.stopped.keys()
        unheld = self.waiting and not any(error.held for error in self.waiting.values())
        if unheld and not self.planned and not self.stopped:
            raise next(iter(self.waiting.values()))
        passed = (AssayError,) if self.may_stop else (NotYetError, NoInputError)
        for name in self.compiler.pipeline.datasets.keys() - set(stored):
            with suppress(*passed):
                self.compiler.check_view(name)

    @property
    def linked(self) -> dict[str, frozenset[str]]:
        """What the planned and the stopped tables read."""
        known = {*self.planned, *self.stopped}
        last = {name: self.last_read(name) & known for name in self.stopped}
        return last | self.planned

    def last_read(self, name: str) -> frozenset[str]:
        """The pipeline's other tables that it read when it last ran."""
        table = self.compiler.tables.get(name)
        read = frozenset(table.followed() if table else ())
        return read.intersection(self.compiler.pipeline.datasets) - {name}

    @contextmanager
    def stopping(self, name: str) -> Iterator[None]:
        try:
            yield
        except AssayError as error:
            if name not in self.may_stop:
                raise
            self.stopped[name] = error

    def audited(self) -> dict[Audit, frozenset[str]]:
        audited = {}
        for audit in self.compiler.pipeline.audits:
            try:
                audited[audit] = self.compiler.audit(audit)[1]
            except NotYetError as error:
                if error.needs <= self.linked.keys():
                    audited[audit] = error.needs
            except NoInputError:
                continue
            except AssayError:
                if not self.may_stop:
                    raise
                audited[audit] = self._read_as_stored(audit)
        return audited

    def _read_as_stored(self, audit: Audit) -> frozenset[str]:
        """The tables that a failing audit reads. It fails again with their group, and stops it."""
        compiler = self.compiler
        settled, compiler.settled = compiler.settled, set(compiler.pipeline.datasets)
        try:
            return compiler.audit(audit)[1]
        finally:
            compiler.settled = settled

    def _compile(self, names: list[str]) -> None:
        for name in names:
            with self.stopping(name):
                try:
                    self.planned[name] = self.compiler.compile(name).needs
                except NotYetError as error:
                    self.deferred[name] = error
                except NoInputError as error:
                    self.waiting[name] = error
