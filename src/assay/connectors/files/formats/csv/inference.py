"""Infers the columns of CSV files, and their types."""

from collections import Counter
from collections.abc import Sequence
from typing import cast

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import types as T

from assay.connectors.contract import Split
from assay.connectors.files.formats.csv.header import loose
from assay.connectors.files.formats.csv.layout import Layout
from assay.connectors.files.options.read_options import Options
from assay.connectors.files.read.blocks import Block, Cells, File, Indices, rows_where
from assay.connectors.files.read.reader import Reader
from assay.connectors.files.schema import value_types
from assay.connectors.files.schema.columns import Columns


def usual_header(reader: Reader, splits: Sequence[Split]) -> Columns:
    """The names that most of the first files have, against which the others are matched."""
    headers: dict[File, tuple[str, ...]] = {}
    for each in reader.scan(splits[:12], {}, heads=True):
        if isinstance(each, Block):
            headers.update({part.file: tuple(each.columns) for part in each.parts})
    ordered = [headers[file] for file in sorted(headers, key=lambda file: file.index)]
    counts = Counter(loose(name) for header in ordered for name in header)
    usual = max(
        ordered,
        key=lambda names: (max(counts[loose(n)] for n in names), len(names) > 1),
        default=(),
    )
    return dict.fromkeys(usual, T.StringType())


def type_of(block: Block, cells: Cells, options: Options) -> T.DataType:
    sep = cast(Layout, block.parts[0].layout).dialect.sep
    kind = value_types.of_text(cells.text, options, sep != (options.own.sep or ",").encode())
    dated = isinstance(kind, T.DateType | T.TimestampType)
    return T.StringType() if dated and _mixes_dates(cells.text, block.part, options) else kind


def _mixes_dates(text: pa.Array, file_of_row: Indices, options: Options) -> bool:
    """A file with ISO dates and others in one column is in no dialect, so they stay text."""
    if options.values.date_format or options.values.timestamp_format:
        return False
    iso = pc.match_substring_regex(text, r"^\s*\d{4}-\d|^\s*$")
    if not iso.false_count:
        return False
    plain = rows_where(pc.match_substring_regex(text, value_types.PLAIN))
    return bool(np.isin(file_of_row[rows_where(pc.invert(iso))], file_of_row[plain]).any())
