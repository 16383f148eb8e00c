import codecs
import json
from datetime import date, datetime, timezone
from decimal import Decimal

import pytest

from assay.connectors.contract import NoInputError
from assay.errors import UpdateError
from connectors.files.landing import Landing

SALES = "id INT, day DATE, note STRING, amount DECIMAL(10,2)"
HEADER = "id,day,note,amount\n"
PLAIN = HEADER + "1,2026-03-14,café,1234.50\n"
ROW = (1, date(2026, 3, 14), "café", Decimal("1234.50"))


def land(root, content, schema=SALES, **options):
    landing = Landing(root, "cloudFiles.csv", schema, **{"header": "true", **options})
    return landing.write("a.csv", content, old=True).update()


@pytest.mark.parametrize(
    "content",
    [
        PLAIN.rstrip(),
        PLAIN.replace("\n", "\r"),
        PLAIN.replace("\n", "\r\r\n"),
        PLAIN.replace(",", "|"),
        PLAIN.replace(",", "~"),
        PLAIN.replace(",", ", "),
        PLAIN.replace("\n", ",\n"),
        PLAIN + "\n,,,\n \n\x1a",
        PLAIN + HEADER,
        "\n\n" + PLAIN,
        "\ufeff" + PLAIN,
        PLAIN.encode("cp1252"),
        PLAIN.encode("utf-32"),
        PLAIN.encode("utf-16-le"),
        codecs.BOM_UTF16_BE + PLAIN.replace(",", "\t").encode("utf-16-be"),
        "sep=;\n" + PLAIN.replace(",", ";"),
        "Daily sales, by note\n" + PLAIN,
        "Sales,,,\nStore,12,,\n,,,\n" + PLAIN,
        "'id','day','note','amount'\n'1','2026-03-14','café','1234.50'\n",
        '"id","day","note","amount"\n"1","2026-03-14","café","1,234.50"\n',
        "Amount, ID ,NOTE,D_ay\n1234.50,1,café,2026-03-14\n",
        ",id,day,note,amount,more\n0,1.0,2026-03-14 00:00:00,café,1234.5,x\n",
        "nr,tag,notiz,betrag\n1,2026-03-14,café,1234.50\n",
        "id;day;note;amount\n1;14.03.2026;café;1.234,50\n",
        "id;day;note;amount\n1;14/03/2026;café;1\u202f234,5\n",
        HEADER + "+1,3/14/26,café,1'234.50\n",
        HEADER + '1,"March 14, 2026",café,1.2345E3\n',
        HEADER + "1,14-Mar-26,café,1234.495\n",
        HEADER + "1,20260314,café,1234.50\n",
    ],
)
def test_an_ordinary_file_gives_the_rows_of_a_clean_one(tmp_path, content):
    landing = land(tmp_path, content)
    assert (landing.held, landing.malformed, landing.rows()) == ({}, [], [ROW])


@pytest.mark.parametrize(
    ("content", "option", "value", "expected"),
    [
        (HEADER + "1,03/04/2026,a,1\n", "dateFormat", "dd/MM/yyyy", date(2026, 4, 3)),
        (HEADER + "1,03.04.2026,a,1\n", "dateFormat", "MM.dd.yyyy", date(2026, 3, 4)),
        (HEADER + '1,,a,"1,234"\n', "locale", "en-US", Decimal(1234)),
        (HEADER + '1,,a,"1,230"\n', "locale", "de-DE", Decimal("1.23")),
        ("id;day;note;amount\n1;;a;1.234\n", "locale", "de-DE", Decimal(1234)),
        ("amt,id\n2,1\n", "enforceSchema", "false", 1),
        ("1,2026-03-14,a,1.50\n", "header", "false", Decimal("1.50")),
        ((HEADER + "1,,Łódź,1\n").encode("cp1250"), "encoding", "windows-1250", "Łódź"),
    ],
)
def test_an_ambiguous_file_is_held_until_its_option_is_set(
    tmp_path, content, option, value, expected
):
    assert f"`{option}`" in land(tmp_path, content).cause
    (row,) = land(tmp_path, content, **{option: value}).rows()
    assert expected in row


def test_a_point_among_semicolons_is_doubted_when_the_separator_is_given_too(tmp_path):
    assert "`locale`" in land(tmp_path, "id;day;note;amount\n1;;a;2.500\n", sep=";").cause


def test_each_file_settles_its_own_spelling(tmp_path):
    landing = Landing(tmp_path, "cloudFiles.csv", "n INT, x DOUBLE, d DATE, e DATE", header="true")
    landing.write("de.csv", "n;x;d;e\n1.234;1.234;03/04/2026;13/04/2026\n1;2,5;;\n")
    landing.write("us.csv", "n;x;d;e\n1,234;1.234;03/04/2026;\n1;2.5;04/13/2026;\n")
    landing.write("mixed.csv", "n;x;d;e\n1;1;13/04/2026;\n1;1;04/13/2026;\n1;1;03/04/2026;\n")
    assert landing.update().rows()[::2] == [
        (1234, 1234.0, date(2026, 4, 3), date(2026, 4, 13)),
        (1234, 1.234, date(2026, 3, 4), None),
    ]
    assert list(landing.held) == ["/landing/mixed.csv"]


def test_the_end_of_a_long_file_settles_its_start(tmp_path, small_chunks):
    landing = land(tmp_path, HEADER + "1,03/04/2026,a,1\n" * 100 + "1,13/04/2026,a,1\n")
    assert landing.column("day")[0] == date(2026, 4, 3)


def test_a_late_decimal_comma_does_not_leave_earlier_values_misread(tmp_path, small_chunks):
    landing = land(
        tmp_path,
        HEADER + "1,,a,1.230\n" * 100 + '1,,a,"1,50"\n',
        SALES.replace("DECIMAL(10,2)", "DOUBLE"),
    )
    assert "`locale`" in landing.cause


def test_options_win_over_the_file(tmp_path):
    assert land(tmp_path, "a;b\n1;2\n", None, sep=",").rows() == [("1;2",)]
    assert land(tmp_path, "a\né\n", None, encoding="latin1").rows() == [("Ã©",)]
    assert land(tmp_path, "b,a\n1,2\n", "a INT, b INT", enforceSchema="true").rows() == [(1, 2)]
    landing = land(tmp_path, HEADER + "1,03/14/2026,a,1\n", dateFormat="dd/MM/yyyy")
    assert landing.malformed == [(1, b"1,03/14/2026,a,1")]


def test_spark_options(tmp_path):
    content = "x\ny\n#c\na||b\nNA|| *p||q* \n#d\n**|| r \n"
    options = {"skipRows": "2", "comment": "#", "sep": "||", "quote": "*", "nullValue": "NA"}
    landing = land(tmp_path, content, None, ignoreTrailingWhiteSpace="false", **options)
    assert landing.rows("a", "b") == [(None, "p||q"), ("", " r ")]


@pytest.mark.parametrize(
    ("field", "value"),
    [
        ('"a\r\n\r\nb, ""c"""', 'a\r\n\r\nb, "c"'),
        ('"say \\"hi\\", twice"', 'say "hi", twice'),
        ('"C:\\dir\\"', "C:\\dir\\"),
        ('5" disk', '5" disk'),
        ('"Big" Al', '"Big" Al'),
        ("00501", "00501"),
        ("NA", "NA"),
        (" x ", " x "),
        ('""', None),
    ],
)
def test_text_stays_text(tmp_path, field, value):
    landing = land(tmp_path, f'a,b,c\n1,{field},2\n3,"y",4\n', None)
    assert landing.rows() == [("1", value, "2"), ("3", "y", "4")]


@pytest.mark.parametrize("later", ['2,"b"', "2,b"])
def test_a_stray_quote_spoils_only_its_line(tmp_path, later):
    landing = land(tmp_path, f'n,s\n\n1,"a\n{later}\n3,c\n', "n INT, s STRING")
    assert (landing.malformed, landing.rows()) == ([(1, b'1,"a')], [(2, "b"), (3, "c")])


RAGGED = "n,s\n1\n2,b,extra\nx,c\n4,d,,\n"


def test_what_does_not_fit_is_quarantined_if_nothing_can_rescue_it(tmp_path):
    landing = land(tmp_path, RAGGED.encode("utf-16"), "n INT, s STRING")
    assert landing.rows() == [(1, None), (4, "d")]
    assert [(n, raw.decode("utf-16-le")) for n, raw in landing.malformed] == [
        (2, "2,b,extra"),
        (3, "x,c"),
    ]


def test_what_does_not_fit_is_rescued(tmp_path):
    landing = land(tmp_path, RAGGED, "n INT, s STRING", rescuedDataColumn="rest")
    assert landing.rows("n", "s") == [(1, None), (2, "b"), (None, "c"), (4, "d")]
    file = {"_file_path": "/landing/a.csv"}
    rescued = [text and json.loads(text) for text in landing.column("rest")]
    assert rescued == [None, {"_c2": "extra", **file}, {"n": "x", **file}, None]


def test_modes_are_sparks(tmp_path):
    content = RAGGED + "5,e\n"
    assert land(tmp_path, content, "n INT, s STRING, _corrupt_record STRING").rows() == [
        (1, None, "1"),
        (2, "b", "2,b,extra"),
        (None, "c", "x,c"),
        (4, "d", "4,d,,"),
        (5, "e", None),
    ]
    assert len(land(tmp_path, content, "n INT, s STRING", mode="permissive").rows()) == 5
    assert land(tmp_path, content, "n INT, s STRING", mode="DROPMALFORMED").rows() == [(5, "e")]
    with pytest.raises(UpdateError, match=r"Record 1 of /landing/a\.csv"):
        land(tmp_path, content, "n INT, s STRING", mode="FAILFAST")
    rescuing = {"mode": "FAILFAST", "rescuedDataColumn": "r"}
    assert land(tmp_path, "n\nx\n", "n INT", **rescuing).column("n") == [None]


@pytest.mark.parametrize(
    ("kind", "text"),
    [
        *(("TINYINT", "128"), ("INT", "1.5"), ("INT", "0x10"), ("INT", "1.000")),
        *(("BIGINT", "9" * 19), ("DECIMAL(4,2)", "99.995"), ("DECIMAL(4,2)", "1e99")),
        *(("DATE", "2026-02-30"), ("DATE", "0000-00-00"), ("DATE", "0000-00-00")),
        *(("TIMESTAMP", "2026-03-14 25:00:00"), ("BOOLEAN", "1"), ("DOUBLE", "1_0")),
    ],
)
def test_a_value_outside_its_type_is_a_misfit(tmp_path, kind, text):
    landing = land(tmp_path, f"k,v\na,{text}\n", f"k STRING, v {kind}")
    assert landing.malformed == [(1, f"a,{text}".encode())]


def test_times_are_in_the_given_zone_unless_they_state_one(tmp_path):
    times = ["2026-07-01 14:00:00", "2026-07-01T12:00:00Z", "1 Jul 2026 2:00 PM"]
    times += ["2026-07-01T17:30:00.0000000+0530"]
    landing = land(tmp_path, "\n".join(["t", *times]), "t TIMESTAMP", timeZone="Europe/Berlin")
    assert landing.column("t") == [datetime(2026, 7, 1, 12, tzinfo=timezone.utc)] * 4


def test_missing_and_repeated_names_are_sparks(tmp_path):
    landing = land(tmp_path, ",a,A,b,\n1,2,3,4,\n", None)
    assert landing.schema.names == ["_c0", "a1", "A2", "b", "_rescued_data"]


@pytest.mark.parametrize(
    "content",
    [
        "Daily sales\na;b\n1;x,y\n",
        "Sales, March\n\na\tb\n1\tx,y\n",
        'Sales,\n,\na,b\n1,"x,y"\n',
        "a|b\n1|x,y\n",
    ],
)
def test_titles_and_separators_are_found_with_no_schema(tmp_path, content):
    assert land(tmp_path, content, None).rows("a", "b") == [("1", "x,y")]


def test_the_sniffer_chooses_between_separators(tmp_path):
    content = "name, first;city;n\nLi, Bo;Oslo;1\nAl;Rome;2\nEd, Jr, Sr;Bern;3\n"
    assert land(tmp_path, content, None).column("city") == ["Oslo", "Rome", "Bern"]


def test_a_row_that_may_be_a_title_or_the_header_is_not_guessed(tmp_path):
    content = "name\nSmith, John\nDoe, Jane\n"
    assert land(tmp_path, content, "name STRING", rescuedDataColumn="r").column("name") == [
        "Smith",
        "Doe",
    ]
    with pytest.raises(NoInputError, match="skipRows"):
        land(tmp_path, content, None)


def test_sparks_reader_expects_no_header(tmp_path):
    landing = Landing(tmp_path, "csv").write("a.csv", "a,b\n1,2\n").update()
    assert landing.rows("_c0", "_c1") == [("a", "b"), ("1", "2")]
    landing = Landing(tmp_path, "csv", "a INT, b INT").write("b.csv", "3;4\n").update()
    assert landing.rows() == [(1, 2), (3, 4)]
