import gzip
import os

import pytest

from assay.connectors.contract import Held
from connectors.files.landing import Landing


@pytest.fixture
def sales(tmp_path):
    return Landing(tmp_path, "cloudFiles.csv", "id INT, amount DOUBLE", header="true")


def test_a_file_that_grows_lands_only_its_new_records(sales):
    sales.write("a", "id,amount\n1,1\n").update().append("a", "2,2\nx\n").update()
    assert (sales.read, sales.rows(), sales.malformed) == (2, [(1, 1), (2, 2)], [(3, b"x")])


def test_a_compressed_file_can_grow(sales):
    sales.write("a", gzip.compress(b"id,amount\n1,1\n")).update()
    sales.append("a", gzip.compress(b"2,2\n")).update()
    assert (sales.read, sales.rows()) == (1, [(1, 1), (2, 2)])


def test_a_touched_file_lands_nothing_and_is_not_read_again(sales):
    found = sales.write("a", "id,amount\n1,1\n").update().age("a").source.discover(sales.offsets)
    assert (found.splits, len(found.offsets)) == ([], 1)
    assert not sales.source.discover(dict(found.offsets)).offsets


@pytest.mark.parametrize("rows", ["1,9\n", "1,9\n2,2\n", ""])
def test_a_rewritten_file_is_held(sales, rows):
    sales.write("a b", "id,amount\n1,1\n", old=True).update().write("a b", "id,amount\n" + rows)
    assert "assay reload '/landing/a b'" in sales.update().update().cause
    assert sales.rows() == [(1, 1)]


def test_with_overwrites_allowed_each_version_lands(tmp_path):
    landing = Landing(tmp_path, "cloudFiles.csv", **{"cloudFiles.allowOverwrites": "true"})
    landing.write("a", "n\n1\n", old=True).update().write("a", "n\n2\n").update()
    assert landing.append("a", "3\n").update().column("n") == ["1", "2", "3"]


def test_copies_have_one_digest(sales):
    for name, row in (("a", "1,1"), ("b", "1,1"), ("c", "1,2")):
        sales.write(name, f"id,amount\n{row}\n")
    a, b, c = (digest for _, digest in sorted(sales.update().digests.items()))
    assert a == b != c


def test_a_line_that_was_cut_short_is_replaced(sales):
    assert sales.write("a", "id,amount\n1,1\n2,15").update().rows() == [(1, 1), (2, 15)]
    assert sales.append("a", "00.00").update().rows() == [(1, 1), (2, 1500)]
    assert sales.append("a", "\r\n3,3\n").update().read == 1


def test_a_broken_last_line_waits_while_the_file_is_fresh(tmp_path):
    landing = Landing(tmp_path, "cloudFiles.json").write("a", '{"n":1}\n{"n":').update()
    assert (landing.rows(), landing.malformed) == ([("1",)], [])
    assert not landing.source.discover(landing.offsets).splits
    assert landing.age("a").update().malformed == [(2, b'{"n":')]
    assert not landing.source.discover(landing.offsets).splits
    landing.append("a", "2}\n").update()
    assert (landing.rows(), landing.malformed) == ([("1",), ("2",)], [])


def test_a_batch_read_does_not_wait(tmp_path):
    landing = Landing(tmp_path, "json", streaming=False).write("a", '{"n":1}\n{"n":').update()
    assert landing.malformed == [(2, b'{"n":')]


def test_added_records_follow_the_spelling_of_the_whole_file(sales):
    sales.write("a", "id\tamount\n1\t1,5\n").update().append("a", "2\t1.234\n").update()
    assert sales.rows() == [(1, 1.5), (2, 1234)]
    sales.write("b", "id\tamount\n1\t1.234\n").update().append("b", "2\t1,5\n").update()
    assert "assay reload" in sales.cause


@pytest.mark.parametrize("existing", [True, False])
def test_existing_files_can_be_left_out(tmp_path, existing):
    landing = Landing(tmp_path, "cloudFiles.json", includeExistingFiles="false")
    if existing:
        assert landing.write("old", '{"n":1}\n').update().schema.names[0] == "n"
    else:
        landing.offsets.update(landing.source.discover({}).offsets)
    assert landing.write("new", '{"n":2}\n').update().rows() == [("2",)]


def test_a_read_keeps_to_what_was_listed(sales):
    for name in "abc":
        sales.write(name, "id,amount\n1,1\n")
    splits = sales.source.discover({}).splits
    sales.append("a", "2,2\n").write("b", "id\n")
    (sales.folder / "c").unlink()
    batch, receipt, *held = sales.source.read(splits, sales.source.schema(splits, None))
    assert (len(batch), receipt.records) == (1, 1)
    assert [type(each) for each in held] == [Held, Held]


def test_a_file_that_gave_no_record_may_be_rewritten(sales):
    sales.write("a", "id,amount\n").update().write("a", "amount,id\n2,1\n").update()
    assert sales.rows() == [(1, 2)]


def test_a_subfolder_that_may_not_be_listed_stops_no_other_file(tmp_path, monkeypatch):
    def scandir(path, real=os.scandir):  # permissions do not bind root
        if str(path).endswith("private"):
            raise PermissionError(13, "Permission denied")
        return real(path)

    landing = Landing(tmp_path, "cloudFiles.csv").write("a.csv", "n\n1\n")
    landing.write("private/b.csv", "n\n2\n")
    with monkeypatch.context() as patch:
        patch.setattr(os, "scandir", scandir)
        assert landing.update().column("n") == ["1"]
    assert "Permission denied" in landing.held["/landing/private"]
    assert landing.update().column("n") == ["1", "2"]
