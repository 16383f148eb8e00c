"""A format is one folder and one line, and no code outside that folder knows its name."""

import ast
import subprocess
import sys
from pathlib import Path

import pytest

import assay
from assay.connectors.files import formats
from assay.connectors.files.formats import registry
from assay.connectors.registry import CONNECTORS

PACKAGE = Path(assay.__file__).parent

TOY = '''
import pyarrow as pa

from assay.connectors.files.formats.file_format import FileFormat
from assay.connectors.files.read.blocks import Block, Cells, Part, part_of_rows


class PairsParser:
    """A line such as `id=1 name=ann` is a record."""

    def __init__(self, sign):
        self._sign = sign

    def cut(self, file, content):
        text = content.read(file.split.size).decode()
        lines = [line.split() for line in text.splitlines()]
        records = [dict(pair.split(self._sign) for pair in line) for line in lines]
        yield Part(file, None, records, len(text))

    def parse(self, parts):
        records = [record for part in parts for record in part.data]
        names = dict.fromkeys(name for record in records for name in record)
        columns = {name: Cells(pa.array([one.get(name) for one in records])) for name in names}
        yield Block(parts, part_of_rows([len(part.data) for part in parts]), columns)


class Pairs(FileFormat):
    name = "pairs"
    suffixes = ("kv",)
    option_names = "sign"

    def parse_options(self, given):
        return given.text("sign") or "="

    def parser(self, options, columns):
        return PairsParser(options.own)


FORMAT = Pairs()
'''

STREAM = """
@dlt.table
def raw():
    options = {"cloudFiles.format": "pairs", "cloudFiles.inferColumnTypes": "true"}
    return spark.readStream.format("cloudFiles").options(**options).load("/landing")
"""


@pytest.fixture
def toy(tmp_path_factory, monkeypatch):
    folder = tmp_path_factory.mktemp("formats")
    (folder / "pairs").mkdir()
    (folder / "pairs/format.py").write_text(TOY)
    monkeypatch.setattr(formats, "__path__", [*formats.__path__, str(folder)])
    monkeypatch.setitem(registry.FORMATS, "pairs", registry.load("pairs"))


def test_a_new_format_lands_with_inference_evolution_and_rescue(toy, box):
    box.pipeline(STREAM)
    box.land("1.kv", "id=1 name=ann")
    box.run()
    box.land("2.kv", "id=2 city=Oslo", "id=three")
    box.run()
    query = "SELECT id, name, city, _rescued_data:id FROM raw"
    assert box.sql(query) == [
        (1, "ann", None, None),
        (2, None, "Oslo", None),
        (None, None, None, "three"),
    ]


def test_a_new_format_is_detected_and_takes_its_own_options(toy, box):
    box.pipeline(STREAM)
    box.land("other/a.kv", "id:7")
    box.land("1.kv", "id=1")
    assert box.one("SELECT id FROM read_files('/landing/other', sign => ':')") == 7
    assert box.one("SELECT id FROM pairs.`/landing/1.kv`") == 1


def test_no_client_library_is_imported_before_it_is_needed():
    code = "import sys, assay.connectors.registry; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"deltalake", "confluent_kafka"} & set(loaded)


def may_know(path, name):
    owner = registry.FORMATS.get(name) or next(one for one in CONNECTORS if name in one.formats)
    folder = Path(sys.modules[type(owner).__module__].__file__).parent
    # The lake's own tables are Delta tables of Parquet files, and code may ask for one by those
    # names. The engine knows no connector, and XPath has nodes called `text`.
    layers = {"delta": ("pipeline", "scripts", "sql"), "parquet": ("scripts", "engine")}
    layer = path.relative_to(PACKAGE).parts[0]
    return path.is_relative_to(folder) or layer in (layers | {"text": ("engine",)}).get(name, ())


def compared_texts(source):
    for node in ast.walk(ast.parse(source)):
        sides = [node.left, *node.comparators] if isinstance(node, ast.Compare) else []
        for side in [node.value] if isinstance(node, ast.MatchValue) else sides:
            for one in getattr(side, "elts", [side]):
                if isinstance(one, ast.Constant) and isinstance(one.value, str):
                    yield one.lineno, one.value.lower()


def test_no_code_outside_its_folder_compares_with_the_name_of_a_format():
    names = {*registry.FORMATS, *(name for one in CONNECTORS for name in one.formats)}
    assert [*compared_texts('a == "CSV" or b in ("kafka", c)')] == [(1, "csv"), (1, "kafka")]
    found = [
        f"{path.relative_to(PACKAGE)}:{line} compares with {text!r}. Give the format a trait."
        for path in PACKAGE.rglob("*.py")
        for line, text in compared_texts(path.read_text())
        if text in names and not may_know(path, text)
    ]
    assert not found
