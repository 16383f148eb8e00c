import os
from datetime import date

import pytest

from assay.errors import UsageError
from connectors.files.landing import Landing

NAMES = ["a.txt", "b.log", 'it\'s [1] "x" *.txt', "k=1/d.txt", "sub/c.txt"]
PASSED_OVER = [".a", "_SUCCESS", "_tmp/a.txt", "a.txt.tmp", "a._COPYING_", "~$a.txt", "a.part"]


def names(root, reader="cloudFiles.text", **options):
    landing = Landing(root, reader, **options).write("empty.txt", "")
    for name in NAMES + PASSED_OVER:
        landing.write(name, "x\n")
    return sorted(name.removeprefix("/landing/") for name in landing.update().landed)


def test_which_files_are_read(tmp_path):
    root = tmp_path / "odd [folder]"
    assert names(root) == NAMES
    assert names(root, "text") == NAMES[:4]
    assert names(root, "text", recursiveFileLookup="true") == NAMES
    assert names(root, pathGlobFilter="{a,c}.t?t") == ["a.txt", "sub/c.txt"]
    assert names(root, "text", path="/landing/*.txt") == [NAMES[0], NAMES[2]]
    assert names(root, path="/landing/{sub,k=*}/") == NAMES[3:]
    assert names(root, path="/landing/" + NAMES[2]) == [NAMES[2]]
    assert names(root, modifiedBefore="2001-01-01T00:00:00") == []
    assert names(root, modifiedAfter="2001-01-01") == NAMES


def test_names_are_spelt_as_in_the_code(tmp_path):
    landing = Landing(tmp_path, "text", path="dbfs:/landing/").write("a", "x").update()
    assert list(landing.landed) == ["dbfs:/landing/a"]
    assert landing.source.local_path("dbfs:/landing/a") == str(landing.folder / "a")


def test_a_link_that_loops_is_followed_once(tmp_path):
    landing = Landing(tmp_path, "cloudFiles.text").write("sub/a", "x\n")
    (landing.folder / "sub" / "up").symlink_to(landing.folder)
    (landing.folder / "dead").symlink_to("nowhere")
    (landing.folder / "self").symlink_to("self")
    os.mkfifo(landing.folder / "pipe")
    assert landing.update().rows() == [("x",)]


@pytest.mark.parametrize("path", ["/landing/missing", "/landing/*.csv"])
def test_a_missing_path_is_named(tmp_path, path):
    with pytest.raises(UsageError, match=path.replace("*", ".")):
        Landing(tmp_path, "csv", "a INT", path=path, streaming=False).update()


def test_folders_give_columns(tmp_path):
    def land(reader, schema=None, **options):
        landing = Landing(tmp_path, reader, schema, **options)
        landing.write("day=2026-03-14/s=a%2Fb/1.json", '{"n":1,"s":"data"}\n')
        landing.write("day=__HIVE_DEFAULT_PARTITION__/2.json", '{"n":2,"s":"data"}\n')
        return landing.update().rows()

    day = date(2026, 3, 14)
    assert land("cloudFiles.json") == [("1", "2026-03-14", "a/b"), ("2", None, "data")]
    assert land("cloudFiles.json", partitionColumns="") == [("1", "data"), ("2", "data")]
    assert land("cloudFiles.json", "n INT, day DATE") == [(1, day), (2, None)]
    assert land("json", "n INT") == [(1, day, "a/b"), (2, None, "data")]


def test_a_folder_column_takes_no_place_in_a_csv_file(tmp_path):
    landing = Landing(tmp_path, "cloudFiles.csv", "k INT, a STRING, b INT")
    landing.write("k=1/a.csv", "x,2\n").write("k=one/a.csv", "x,2\n").update()
    assert landing.rows() == [(1, "x", 2)]
    assert "k=one" in landing.cause
