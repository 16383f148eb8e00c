"""Writes the files of a format that has a line of text for each row."""

import codecs
import gzip
from collections import defaultdict
from pathlib import Path
from typing import TextIO

from assay.connectors.files.formats.file_format import FileWrite
from assay.errors import CodeError, UnsupportedError
from assay.logical import build
from assay.logical.tree import Expression
from assay.sql.commands.records import Write

LINE_OPTIONS = {"compression", "encoding", "charset", "dateformat", "timestampformat"}


def write_lines(files: FileWrite, line: Expression, header: list[str]) -> None:
    outputs = [build.alias(e, f"c{at}") for at, e in enumerate([line, *files.partitions.values()])]
    if not files.partitions:
        _append(files.folder, header, [], files.asked)  # no rows still make a file
    for batch in files.engine.stream(build.select(files.rows, outputs)).batches:
        grouped: dict[tuple[str, ...], list[str]] = defaultdict(list)
        for text, *values in zip(*(one.to_pylist() for one in batch.columns), strict=True):
            grouped[tuple(values)].append(text)
        for key, texts in grouped.items():
            _append(files.partition_folder(key), header, texts, files.asked)


def _append(folder: Path, header: list[str], texts: list[str], asked: Write) -> None:
    file = folder / f"lines.{asked.format}{'.gz' * _is_zipped(asked)}"
    folder.mkdir(parents=True, exist_ok=True)
    lines = texts if file.exists() else [*header, *texts]
    with _opened(file, asked) as opened:
        opened.writelines(f"{text}\n" for text in lines)


def _is_zipped(asked: Write) -> bool:
    compression = asked.options.get("compression", "none").lower()
    if compression not in ("none", "uncompressed", "gzip"):
        message = f"The compression `{compression}` is not supported for {asked.format} files."
        raise UnsupportedError(message, hint="Use gzip.")
    return compression == "gzip"


def _opened(file: Path, asked: Write) -> TextIO:
    encoding = asked.options.get("encoding", asked.options.get("charset", "utf-8"))
    try:
        codecs.lookup(encoding)
    except LookupError:
        raise CodeError(f"There is no encoding `{encoding}`.") from None
    # Like Java, this writes `?` for a letter that the encoding lacks.
    if _is_zipped(asked):
        return gzip.open(file, "at", encoding=encoding, errors="replace", newline="")
    return file.open("a", encoding=encoding, errors="replace", newline="")
