import pytest

from connectors.files.landing import Landing

HEADER = "id,item,bin\n"
STRAYS = HEADER + '1,"wide pipe,x\n2,bolt,y\n3,pipe 12",z\n4,nut,w\n'


def land(root, content, **options):
    return (
        Landing(root, "cloudFiles.csv", **options).write("0", HEADER).write("1", content, old=True)
    )


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_no_record_spans_lines_if_multi_line_is_false(tmp_path, end):
    landing = land(tmp_path, STRAYS.replace("\n", end), multiLine="false").update()
    assert landing.malformed == [(1, b'1,"wide pipe,x')]
    assert landing.rows() == [("2", "bolt", "y"), ("3", 'pipe 12"', "z"), ("4", "nut", "w")]


def test_nor_does_one_whose_quotes_are_escaped(tmp_path):
    content = HEADER + '1,"say \\"hi\\", twice",x\n2,"a\nb",y\n'
    landing = land(tmp_path, content, multiLine="false").update()
    assert landing.malformed == [(2, b'2,"a')]
    assert landing.column("item") == ['say "hi", twice', "y"]


def test_a_field_takes_in_any_lines_if_multi_line_is_true(tmp_path):
    landing = land(tmp_path, STRAYS, multiLine="true").update()
    assert landing.column("item") == ["wide pipe,x\n2,bolt,y\n3,pipe 12", "nut"]


@pytest.mark.parametrize(
    "content",
    [
        STRAYS,
        STRAYS.replace("\n", "\r"),
        STRAYS.replace(",", ";"),
        STRAYS.replace("\n", ",\n"),
        HEADER + '1,"wide pipe,x\n3,pipe 12",z\n',
        HEADER + '"a,pipe,x\n\nb,bolt,y\n\nc",nut,z\n',
        HEADER + '1,pipe,"x\n2,bolt,y\n3,nut,z"',
        HEADER + '1,"wide pipe,x\n2,bolt,y"\n',
        HEADER + '1,"wide, long pipe,x\n2,bolt,y\n3,pipe, 12",z\n',
        HEADER + '1,"wide pipe\n2,bolt\n3,pipe 12"\n',
        HEADER + '1,"wide pipe,x\n' + '2,"",y\n' * 2000 + '3,pipe 12",z\n',
        'id,"item,bin\n2,bolt,y\n3,pipe 12",bin\n4,nut,w\n',
        'item\n"wide pipe\nbolt\npipe 12"\n',
    ],
    ids=lambda content: content[:50],
)
def test_a_field_that_swallows_records_holds_its_file(tmp_path, small_chunks, content):
    landing = land(tmp_path, content).write("2", HEADER + "9,nut,w\n").update()
    assert "`multiLine`" in landing.cause
    assert landing.rows() == [("9", "nut", "w")]


@pytest.mark.parametrize(
    "item",
    [
        "two\nlines",
        "Smith, John\nOslo, Norway",
        "Dear all,\n\nbolts, nuts, pipes\nand, as ever, more.\n\nYours",
        "5 Main St\n2nd floor, left\nOslo",
    ],
)
def test_text_of_several_lines_needs_no_option(tmp_path, item):
    landing = land(tmp_path, f'{HEADER}1,"{item}",x\n').update()
    assert (landing.held, landing.rows()) == ({}, [("1", item, "x")])


def test_a_growing_file_is_held_when_the_second_quote_arrives(tmp_path):
    start, rest = STRAYS.split("3,")
    landing = land(tmp_path, start).update()
    assert landing.column("id") == ["2"]
    assert "`multiLine`" in landing.append("1", "3," + rest).update().cause
