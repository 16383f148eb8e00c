"""Finds the files that a read's paths name, and spells them as the code does."""

import errno
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from urllib.parse import unquote

from assay.connectors.files.discovery import globs
from assay.connectors.files.options.read_options import Options
from assay.errors import UpdateError, UsageError
from assay.project.paths import PathMap
from assay.storage.file_system import storage_path
from assay.storage.path import Stat

Listed = tuple[str, Stat]
Unreadable = dict[str, str] | None
"""Subfolders as the code spells them, each with the cause."""

_HIDDEN = (".", "_", "~$")
_TEMPORARY = (
    *("._COPYING_", "~", ".tmp", ".TMP", ".temp", ".swp", ".part", ".partial", ".filepart"),
    *(".crdownload", ".inprogress", "Thumbs.db", "desktop.ini"),
)


@dataclass(frozen=True)
class Root:
    """One path of a read: the file or folder it starts at, and the glob below that."""

    spelt: str
    """Without a final slash."""
    local: str
    glob: str = ""

    def holds(self, name: str) -> bool:
        return name == self.spelt or name.startswith(self.spelt + "/") or self.spelt == "."

    def below(self, name: str) -> str:
        return "/" + name if self.spelt == "." else name[len(self.spelt) :]


def root_of(path: str, path_map: PathMap) -> Root:
    steps = path.rstrip("/").split("/")
    first = next((i for i, step in enumerate(steps) if globs.is_glob(step)), None)
    local = path_map.locate(path)
    if first is None or storage_path(local).kind():
        return Root("/".join(steps), local)
    start = "/".join(steps[:first]) if first else "."
    return Root(start, path_map.locate(start or "/"), "/".join(steps[first:]))


class Listing:
    def __init__(self, roots: Sequence[Root], options: Options) -> None:
        self._roots = sorted(roots, key=lambda root: -len(root.spelt))
        self._options = options

    def __str__(self) -> str:
        return ", ".join(f"{root.spelt}/{root.glob}".rstrip("/") for root in self._roots)

    def files(self, unreadable: Unreadable = None) -> list[Listed]:
        """Every file that the paths and filters select, empty ones included.

        A subfolder that may not be read is an error, unless `unreadable` is given to note it in.
        """
        found = [file for root in self._roots for file in self._under(root, unreadable)]
        if len(self._roots) > 1 or self._roots[0].glob:
            found = list(dict(found).items())
        options = self._options
        if options.name_filter:
            wanted = globs.matcher(options.name_filter)
            found = [file for file in found if wanted(file[0].rpartition("/")[2])]
        if (after := options.modified_after) is not None:
            found = [file for file in found if file[1][1] > after]
        if (before := options.modified_before) is not None:
            found = [file for file in found if file[1][1] < before]
        return found

    def unmatched_glob(self) -> str | None:
        missing = (root for root in self._roots if root.glob and not self._under(root, {}))
        return next((f"{root.spelt}/{root.glob}" for root in missing), None)

    def never_filled(self, known: Collection[str]) -> list[Root]:
        """Prefixes in a bucket that hold nothing, and none of whose files is known."""
        remote = (root for root in self._roots if storage_path(root.local).remote)
        unknown = (root for root in remote if not any(map(root.holds, known)))
        return [root for root in unknown if storage_path(root.local).kind() is None]

    def local_path(self, name: str) -> str:
        root = self._root_of(name)
        return root.local + root.below(name)

    def folder_values(self, name: str) -> dict[str, str | None]:
        """What the `key=value` folders above a file say."""
        options = self._options
        if "=" not in name or options.partition_columns == ():
            return {}
        root = self._root_of(name)
        steps = root.below(name).split("/")[1:-1]
        if options.base_path and name.startswith(options.base_path.rstrip("/") + "/"):
            steps = name[len(options.base_path.rstrip("/")) :].split("/")[1:-1]
        elif options.partition_columns:
            steps = name.split("/")[:-1]
        elif root.glob and not options.auto_loader:
            steps = steps[root.glob.count("/") + 1 :]  # Spark starts at what the glob matched
        pairs = (step.partition("=") for step in steps)
        values = {
            unquote(key): None if value in ("", "__HIVE_DEFAULT_PARTITION__") else unquote(value)
            for key, equals, value in pairs
            if key and equals
        }
        if options.partition_columns is None:
            return values
        wanted = {column.lower() for column in options.partition_columns}
        return {key: value for key, value in values.items() if key.lower() in wanted}

    def _root_of(self, name: str) -> Root:
        for root in self._roots:
            if root.holds(name):
                return root
        raise UsageError(f"{name} is not under {self}.")

    def _under(self, root: Root, unreadable: Unreadable) -> list[Listed]:
        try:
            kind = storage_path(root.local).kind()
            if kind is None and storage_path(root.local).remote and self._options.streaming:
                return []  # a bucket has no empty folders
            if kind is None:
                raise UsageError(
                    f"The path {root.spelt} does not exist (looked for {root.local}).",
                    hint="Create it, or map it to another place under `paths` in assay.yml.",
                )
            if kind == "file":
                return [(root.spelt, storage_path(root.local).stat())]
            prefix = "" if root.spelt == "." else root.spelt + "/"
            if not root.glob:
                return self._walk(root.local, prefix, unreadable)
            return [
                file
                for glob in globs.choices(root.glob)
                for file in self._selected(root.local, prefix, glob, unreadable)
            ]
        except OSError as error:
            passing = storage_path(root.local).remote and error.errno == errno.EIO
            raise (UpdateError if passing else UsageError)(
                f"Cannot list {root.spelt}: {error}."
            ) from error

    def _selected(
        self, folder: str, prefix: str, glob: str, unreadable: Unreadable
    ) -> Iterator[Listed]:
        """To Auto Loader a glob is the start of a path, and its `*` also matches slashes."""
        steps = [step for step in glob.split("/") if step]
        if self._options.strict_globs or not steps:
            return self._match(folder, prefix, steps, steps, unreadable)
        pattern = [*steps[:-1], steps[-1] + "*"]
        starts = [globs.before_star(step) for step in pattern]
        # Only the steps up to the first star can rule a folder out.
        depth = next((i for i, start in enumerate(starts) if start is not None), len(steps) - 1)
        leading = [*steps[:depth], f"{starts[depth] or ''}*"]
        matches = globs.matcher("/".join(pattern))
        found = self._match(folder, prefix, leading, steps, unreadable)
        return (file for file in found if matches(file[0][len(prefix) :]))

    def _match(
        self,
        folder: str,
        prefix: str,
        steps: Sequence[str],
        named: Collection[str],
        unreadable: Unreadable,
    ) -> Iterator[Listed]:
        """`named` holds the names that the glob spells out, which are never passed over."""
        if not steps:
            spared = () if self._options.strict_globs else named
            yield from self._walk(folder, prefix, unreadable, spared)
            return
        matches = globs.matcher(steps[0])
        for name, stat in list(storage_path(folder).entries()):
            if name != steps[0] and (_passed_over(name, named) or not matches(name)):
                continue
            if stat is None:
                with _noting(prefix + name, unreadable):
                    yield from self._match(
                        f"{folder}/{name}", f"{prefix}{name}/", steps[1:], named, unreadable
                    )
            elif len(steps) == 1:
                yield prefix + name, stat

    def _walk(
        self,
        folder: str,
        prefix: str,
        unreadable: Unreadable,
        named: Collection[str] = (),
        above: frozenset[str] = frozenset(),
    ) -> list[Listed]:
        identity = storage_path(folder).identity()
        if identity in above:
            return []
        files: list[Listed] = []
        folders = []
        for name, stat in storage_path(folder).entries():
            if _passed_over(name, named):
                continue
            if stat is not None:
                files.append((prefix + name, stat))
            elif self._options.recursive or "=" in name:
                folders.append(name)
        for name in folders:
            with _noting(prefix + name, unreadable):
                files += self._walk(
                    f"{folder}/{name}", f"{prefix}{name}/", unreadable, named, above | {identity}
                )
        return files


@contextmanager
def _noting(subfolder: str, unreadable: Unreadable) -> Iterator[None]:
    try:
        yield
    except PermissionError as error:
        if unreadable is None:
            raise
        unreadable[subfolder] = f"The folder cannot be listed: {error.strerror}."


def _passed_over(name: str, named: Collection[str]) -> bool:
    if name in named:
        return False
    if name.startswith(_HIDDEN):
        return name[0] != "_" or "=" not in name
    return name.endswith(_TEMPORARY) and "=" not in name
