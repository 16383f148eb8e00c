"""`dbutils.fs` for scripts, which may also change files, though only at mapped paths."""

import shutil
from contextlib import suppress
from pathlib import Path

from assay.databricks.dbutils import Files
from assay.errors import UnsupportedError
from assay.lake.state import TableState
from assay.pipeline import script_tables
from assay.project.paths import UnmappedPathError
from assay.scripts import checkpoints, ddl, targets
from assay.scripts.lakehouse import Lakehouse
from assay.sql.commands.records import Target


class ScriptFiles(Files):
    def __init__(self, house: Lakehouse) -> None:
        super().__init__(house.project.path_map)
        self._house, self._hint = house, "Map the path in assay.yml instead of mounting it."

    def exists(self, path: str) -> bool:
        return Path(self._paths.locate(path)).exists()

    def mkdirs(self, dir: str) -> bool:
        """Any write makes the folders that it needs, so an unmapped one is left unmade."""
        if self._paths.mapped(dir):
            self._changeable(dir).mkdir(parents=True, exist_ok=True)
        return True

    def put(self, file: str, contents: str, overwrite: bool = False) -> bool:
        here = self._changeable(file)
        here.parent.mkdir(parents=True, exist_ok=True)
        with here.open("w" if overwrite else "x", encoding="utf-8", newline="") as opened:
            opened.write(contents)
        return True

    def cp(self, from_: str, to: str, recurse: bool = False) -> bool:
        source, target = self._found(from_), self._changeable(to)
        target.parent.mkdir(parents=True, exist_ok=True)
        if source.is_dir() and recurse:
            shutil.copytree(source, target, dirs_exist_ok=True)
        else:
            shutil.copy(source, target)
        return True

    def mv(self, from_: str, to: str, recurse: bool = False, *args: bool, **kwargs: bool) -> bool:
        source, target = self._changeable(from_), self._changeable(to)
        if self._tables_in(source):
            raise UnsupportedError(f"{from_} holds a table, which cannot be moved.")
        (target if to.endswith("/") and source.is_file() else target.parent).mkdir(
            parents=True, exist_ok=True
        )
        shutil.move(source, target)
        return True

    def rm(self, dir: str, recurse: bool = False) -> bool:
        """Removing a table's folder drops the table. Removing a checkpoint restarts its stream."""
        house = self._house
        with house.scope.action():
            if not self._paths.mapped(dir):
                return self._rm_unmapped(dir)
            here = Path(targets.writable(house, dir))
            if here.is_dir() and not recurse and any(here.iterdir()):
                raise OSError(f"{dir} is a folder with files. Pass recurse=True.")
            self._changeable(dir, or_table=True)
            if tables := [
                targets.require_writable(house, table) for table in self._tables_in(here)
            ]:
                ddl.remove(house, tables)
            restarted, found = checkpoints.forget(house, dir), here.exists()
            shutil.rmtree(here) if here.is_dir() else here.unlink(missing_ok=True)
            return found or restarted

    def _rm_unmapped(self, path: str) -> bool:
        if table := targets.find(self._house, Target(path=path)):
            ddl.remove(self._house, [targets.require_writable(self._house, table)])
        elif not (table := checkpoints.forget(self._house, path)):  # type: ignore[assignment]
            with suppress(UnmappedPathError):
                if self.exists(path):
                    raise UnsupportedError(f"{path} is not mapped, so it is not removed.")
        return bool(table)

    def _changeable(self, path: str, *, or_table: bool = False) -> Path:
        here = targets.writable(self._house, path)
        for table in self._house.tables.values():
            folder = script_tables.folder_of(table, self._house.project)
            if targets.is_within(here, folder) and not (or_table and here == folder):
                raise UnsupportedError(
                    f"{path} is in a table's folder. Write to the table instead."
                )
        if "://" in here or targets.is_within(str(self._house.project.root), here):
            raise UnsupportedError(f"{path} is mapped to {here}, which a script cannot change.")
        return Path(here)

    def _tables_in(self, folder: Path) -> list[TableState]:
        project = self._house.project
        return [
            table
            for table in self._house.tables.values()
            if targets.is_within(script_tables.folder_of(table, project), str(folder))
        ]
