"""Files, as a source and a sink."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from pyspark.sql.types import StructType

from assay.connectors.connector import Connector, SinkWrite
from assay.connectors.files.sink import check_files, local_folder, save_files, writable_formats
from assay.connectors.files.source import file_source
from assay.engine.session.conf import Conf
from assay.errors import CodeError
from assay.lake.store import Store
from assay.project.paths import PathMap
from assay.sql.commands.records import Write


class FileConnector(Connector):
    open = staticmethod(file_source)

    def sink_formats(self) -> Sequence[str]:
        return writable_formats()

    def sink_options(self, given: Mapping[str, str]) -> dict[str, str]:
        options = {key.lower(): value for key, value in given.items()}
        if "path" not in options or "tablename" in options:
            raise CodeError("A sink of files needs the option `path`, and takes no `tableName`.")
        options.pop("checkpointlocation", None)
        return options

    def check_write(self, asked: Write, schema: StructType, conf: Conf, paths: PathMap) -> None:
        check_files(asked, conf)

    def check_folder(self, asked: Write, folder: str) -> None:
        if (local_folder(folder) / "_delta_log").exists():
            raise CodeError(f"{asked.target.path} is a Delta table.", hint='Use format("delta").')

    def write(self, write: SinkWrite) -> None:
        folder, batch = Path(write.folder), write.batch
        name = f"{batch.entry:010}-{batch.sink}" if batch.number is None else ""
        saved = save_files(write.engine, write.rows, folder, write.asked, name)
        if name:
            Store(folder).sync(file.name for file in saved)


FILES = FileConnector()
