import bz2
import gzip
import zipfile

import pyarrow as pa
import pytest

from assay.connectors.files import limits
from connectors.files.landing import Landing


def land(root, content, name="a.csv"):
    landing = Landing(root, "cloudFiles.csv", "n INT, s STRING", header="true")
    return landing.write(name, content, old=True).update()


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        *((word, "cp1252") for word in ("café", "Müller", "Straße", "São Paulo", "Muñoz", "€5")),
        *((word, "cp1252") for word in ("crème brûlée", "Søren Ågård", "città", "20°C", "it’s")),
        ("Kraków Gdańsk Wrocław Łódź Białystok Częstochowa Poznań", "cp1250"),
        ("Иван Петров из Санкт-Петербурга", "cp1251"),
        ("山田太郎さん", "cp932"),
    ],
)
def test_code_pages(tmp_path, text, encoding):
    landing = land(tmp_path, f"n,s\n1,{text}".encode(encoding))
    assert landing.column("s") == [text] or (encoding == "cp1250" and "`encoding`" in landing.cause)


@pytest.mark.parametrize("text", ["Tromsø", "à", "è", "§", "£3", "crêpe", "Ø", "½ µm", "Perù"])
def test_a_few_western_letters_are_right_or_held(tmp_path, text):
    landing = land(tmp_path, f"n,s\n1,{text}\n".encode("cp1252"))
    assert landing.column("s") == [text] or "`encoding`" in landing.cause


@pytest.mark.parametrize(
    ("text", "encoding"), [("Poznań", "cp1250"), ("město", "cp1250"), ("Ayşe Doğan", "cp1254")]
)
def test_a_word_of_another_latin_page_is_not_read_as_western(tmp_path, text, encoding):
    assert "`encoding`" in land(tmp_path, f"n,s\n1,{text}\n".encode(encoding)).cause


@pytest.mark.parametrize(
    ("text", "encoding"),
    [("Leč", "cp1250"), ("Ąžuolas", "cp1257"), ("안정숙,홍천군", "cp949"), ("Tūla", "cp1257")],
)
def test_a_near_tie_is_never_misread(tmp_path, text, encoding):
    landing = land(tmp_path, f'n,s\n1,"{text}"\n'.encode(encoding))
    assert landing.column("s") == [text] or "`encoding`" in landing.cause


@pytest.mark.parametrize(
    ("text", "encoding"), [("Bălan", "cp1250"), ("KOVALČÍK", "cp1250"), ("ZELTIŅA", "cp1257")]
)
def test_a_letter_that_is_rare_in_the_west_is_not_taken_on_trust(tmp_path, text, encoding):
    landing = land(tmp_path, f"n,s\n1,{text}\n".encode(encoding))
    assert landing.column("s") == [text] or "`encoding`" in landing.cause


def test_a_chunk_may_end_inside_a_character(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "CHUNK_BYTES", 101)
    names = ["山田太郎さん", "東京都の佐藤さん", "大阪から来ました"] * 40
    content = "n,s\n" + "".join(f"1,{name}\n" for name in names)
    assert land(tmp_path, content.encode("cp932")).column("s") == names


def test_a_later_part_in_another_code_page_holds_the_file(tmp_path):
    late = "".join(f"3,{city}\n" for city in ("Łódź", "Wrocław", "Białystok", "Częstochowa") * 9)
    text = "n,s\n1,café\n" + f"2,{'a' * 1000}\n" * 20_000 + late
    assert "a later part as cp1250" in land(tmp_path, text.encode("cp1250")).cause


def test_a_code_page_may_show_late(tmp_path, small_chunks):
    landing = land(tmp_path, ("n,s\n" + "1,a\n" * 100 + "2,café\n").encode("cp1252"))
    assert landing.rows()[-1] == (2, "café")


def test_a_bad_byte_in_utf8_spoils_one_record(tmp_path):
    landing = land(tmp_path, "n,s\n1,café\n".encode() + b"2,caf\xe9\n")
    assert (landing.rows(), landing.malformed) == ([(1, "café")], [(2, b"2,caf\xe9")])


def test_mixed_encodings_are_held(tmp_path):
    content = "n,s\n1,crème brûlée à São Paulo\n".encode("cp1252") + "2,café\n".encode()
    assert "`encoding`" in land(tmp_path, content).cause


@pytest.mark.parametrize(
    "compress", [gzip.compress, bz2.compress, lambda data: pa.compress(data, "zstd", asbytes=True)]
)
def test_compressed_files_are_streamed_and_checked(tmp_path, small_chunks, compress):
    text = "n,s\n" + "".join(f"{n},é\n" for n in range(300))
    packed = compress(text.encode("utf-16"))
    assert land(tmp_path, packed).rows() == [(n, "é") for n in range(300)]
    assert "cut short" in land(tmp_path, packed[:-9]).cause


def test_a_workbook_is_named_as_one(tmp_path):
    with zipfile.ZipFile(tmp_path / "book", "w") as book:
        book.writestr("sheet.xml", "<a/>")
    assert "Excel" in land(tmp_path, (tmp_path / "book").read_bytes()).cause
