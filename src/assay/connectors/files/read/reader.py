"""Opens splits in a read's format."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from pyspark.sql.pandas.types import to_arrow_schema

from assay.connectors.contract import Split
from assay.connectors.files.discovery.listing import Listing
from assay.connectors.files.options.read_options import Options
from assay.connectors.files.read.blocks import Block, File
from assay.connectors.files.read.rows import RowMaker
from assay.connectors.files.read.scan import scan
from assay.connectors.files.schema.columns import Columns, struct_of


@dataclass(frozen=True)
class Reader:
    listing: Listing
    options: Options

    def scan(
        self, splits: Sequence[Split], columns: Columns, *, heads: bool = False
    ) -> Iterator[Block | File]:
        listing = self.listing
        files = (
            File(index, split, listing.local_path(split.name), listing.folder_values(split.name))
            for index, split in enumerate(splits)
        )
        return scan(self.options.format.parser(self.options, columns), files, heads=heads)

    def row_maker(self, columns: Columns) -> RowMaker:
        def whole_file(file: File) -> Iterator[Block]:
            split = file.split
            if split.detail.offset:
                split = replace(split, first_record=1, detail=replace(split.detail, offset=0))
            return (each for each in self.scan([split], columns) if isinstance(each, Block))

        return RowMaker(
            self.options, to_arrow_schema(struct_of(columns), timezone="UTC"), whole_file
        )
