import json
from datetime import date

import pytest

from assay.connectors.contract import NoInputError
from assay.errors import CodeError, UnsupportedError, UpdateError
from connectors.files.landing import Landing


def evolve(root, mode, second='{"a":2,"b":3}\n', **options):
    options["cloudFiles.schemaEvolutionMode"] = mode
    landing = Landing(root, "cloudFiles.json", **options).write("1.json", '{"a":1}\n').update()
    return landing.write("2.json", second).update()


def test_evolution_modes(tmp_path):
    added = evolve(tmp_path / "1", "addNewColumns")
    assert added.rows("a", "b", "_rescued_data") == [("1", None, None), ("2", "3", None)]
    rescue = evolve(tmp_path / "2", "rescue")
    assert json.loads(rescue.column("_rescued_data")[1])["b"] == 3
    assert rescue.schema.names == ["a", "_rescued_data"]
    assert evolve(tmp_path / "3", "none").schema.names == ["a"]
    with pytest.raises(UpdateError, match=r"2\.json has the new column `b`"):
        evolve(tmp_path / "4", "failOnNewColumns")


def test_a_type_that_changes_is_rescued_or_widened(tmp_path):
    big = f'{{"a":{10**22}}}\n'
    kept = evolve(tmp_path / "1", "addNewColumns", big, inferColumnTypes="true")
    assert json.loads(kept.column("_rescued_data")[1])["a"] == 10**22
    wide = evolve(tmp_path / "2", "addNewColumnsWithTypeWidening", big, inferColumnTypes="true")
    assert wide.column("a") == [1, 10**22]


def test_a_column_that_the_sample_missed_is_added(tmp_path, small_chunks):
    landing = Landing(tmp_path, "cloudFiles.json")
    landing.write("a.json", '{"a":1}\n' * 200 + '{"late":2}\n').update()
    assert landing.column("late")[-1] == "2"


def test_nested_fields_are_added(tmp_path):
    landing = Landing(tmp_path, "cloudFiles.json", inferColumnTypes="true")
    landing.write("1.json", '{"o":{"z":1},"l":[{"a":1}]}\n').update()
    landing.write("2.json", '{"o":{"b":true},"l":[{"c":1.5}]}\n').update()
    assert landing.rows()[1] == ([{"a": None, "c": 1.5}], {"z": None, "b": True})


def test_json_types_are_sparks(tmp_path):
    lines = '{"i":1,"x":1,"s":1,"e":[],"o":{},"n":null,"d":"2026-03-14"}\n{"x":1.5,"s":"a"}\n'
    assert Landing(tmp_path, "json").write("a", lines).update().types == (
        "d:string,e:array<string>,i:bigint,n:string,o:string,s:string,x:double"
    )


def test_csv_types_are_sparks_but_codes_stay_text(tmp_path):
    content = "i,l,x,b,d,t,zip,us,na\n1,3000000000,1.5,True,2026-03-14,2026-03-14 09:00:00,00501,"
    landing = Landing(tmp_path, "csv", header="true", inferSchema="true")
    assert landing.write("a", content + "3/14/2026,NA\n").update().types == (
        "i:int,l:bigint,x:double,b:boolean,d:date,t:timestamp,zip:string,us:string,na:string"
    )


def test_infer_schema_means_nothing_to_auto_loader(tmp_path):
    landing = Landing(tmp_path, "cloudFiles.csv", inferSchema="true").write("a", "n\n1\n")
    assert landing.update().rows() == [("1",)]


def test_read_files_has_its_own_defaults(tmp_path):
    Landing(tmp_path, "text").write("a.csv", "n\n1\n").write("README.txt", "")
    assert Landing(tmp_path, "read_files").update().types == "n:int,_rescued_data:string"
    assert Landing(tmp_path, "read_files", schema="n DOUBLE").update().rows() == [(1.0,)]


def test_hints_fix_types_reach_into_structs_and_add_columns(tmp_path):
    hints = "`a b` INT, u.born DATE, tags.element INT, absent DECIMAL(5,1)"
    landing = Landing(tmp_path, "cloudFiles.json", **{"cloudFiles.schemaHints": hints})
    landing.write("a", '{"a b":1,"u":{"born":"2000-01-02","n":3},"tags":[4]}\n').update()
    assert landing.rows() == [(1, [4], {"born": date(2000, 1, 2), "n": "3"}, None)]


def test_files_in_different_dialects_infer_one_schema(tmp_path):
    landing = Landing(tmp_path, "cloudFiles.csv", inferColumnTypes="true")
    landing.write("1.csv", "unit price,day\n1.5,2026-03-14\n")
    landing.write("2.csv", "Report\nDAY;Unit_Price\n14.03.2026;1,5\n")
    assert landing.update().rows() == [(1.5, date(2026, 3, 14))] * 2


def test_a_held_file_leaves_no_trace_in_the_schema(tmp_path):
    landing = Landing(tmp_path, "cloudFiles.csv", inferColumnTypes="true")
    landing.write("0-readme", "Read me first\nAsk Sam\n").write("1", "n,day\n1,2026-03-14\n")
    landing.write("2", "n,day,junk\nx,03/04/2026,1\n").write("3", b"PK\x03\x04a,b\n")
    assert landing.update().types == "n:int,day:date,_rescued_data:string"
    assert sorted(landing.held) == ["/landing/0-readme", "/landing/2", "/landing/3"]


def test_an_empty_folder_needs_a_schema(tmp_path):
    with pytest.raises(NoInputError, match="/landing"):
        Landing(tmp_path, "cloudFiles.json", schemaHints="").update()
    assert Landing(tmp_path, "cloudFiles.json", "a INT NOT NULL").update().schema["a"].nullable
    header_only = Landing(tmp_path, "cloudFiles.csv").write("a.csv", "a,b\n").update()
    assert header_only.schema.names == ["a", "b", "_rescued_data"]


@pytest.mark.parametrize(
    ("reader", "options", "says"),
    [
        ("cloudFiles.csv", {"cloudFiles.schemaHint": "a INT"}, "`cloudFiles.schemaHints`"),
        ("csv", {"seperator": ";"}, "seperator.*\n.*`sep`"),
        ("csv", {"haeder": "true"}, "`header`"),
        ("csv", {"header": "yes"}, "cannot be `yes`"),
        ("csv", {"mode": "DROP_MALFORMED"}, "`DROPMALFORMED`"),
        ("csv", {"timeZone": "Mars"}, "time zone"),
        ("csv", {"encoding": "utf-9"}, "encoding"),
        ("cloudFiles", {}, "cloudFiles.format"),
        ("cloudFiles.json", {"schemaEvolutionMode": "addNewColumns"}, "given schema"),
    ],
)
def test_wrong_options_are_refused(tmp_path, reader, options, says):
    with pytest.raises(CodeError, match=says):
        Landing(tmp_path, reader, "a INT", **options)


@pytest.mark.parametrize(
    ("reader", "options", "says"),
    [
        ("cloudFiles.xml", {"rowTag": "row"}, "`xml`"),
        ("avro", {}, "`avro`"),
        ("json", {"singleVariantColumn": "v"}, "singleVariantColumn"),
    ],
)
def test_what_is_not_supported_is_refused_by_name(tmp_path, reader, options, says):
    with pytest.raises(UnsupportedError, match=says):
        Landing(tmp_path, reader, **options)


def test_options_for_hosting_change_nothing(tmp_path):
    options = {"CLOUDFILES.SCHEMALOCATION": "s3://x", "mergeSchema": "true", "header": "true"}
    options |= {"cloudFiles.validateOptions": "false", "anything": "1"}
    assert Landing(tmp_path, "CloudFiles.JSON", **options).write("a", '{"a":1}').update().rows()


def test_inference_does_not_take_lists_addresses_or_versions_for_numbers(tmp_path):
    landing = Landing(tmp_path, "cloudFiles.csv", inferColumnTypes="true")
    landing.write("1", 'ids,price\n7,7.25\n"1,2","1,234.50"\n').write("2", "price,ids\n1,8\n")
    landing.write("3", "price;ip;v;tel\n1,5;192.168.100.200;1.2.10;555 123 456\n")
    assert landing.update().types.startswith(
        "ids:string,price:double,ip:string,v:string,tel:string"
    )


def test_dates_that_one_file_spells_in_several_ways_are_inferred_as_text(tmp_path):
    landing = Landing(tmp_path, "csv", header="true", inferSchema="true")
    landing.write("a.csv", "n,day\n1,2025-10-01\n2,01/08/2025\n3,\n").update()
    assert landing.rows() == [(1, "2025-10-01"), (2, "01/08/2025"), (3, None)]


@pytest.mark.parametrize(
    ("second", "options", "kind"),
    [
        ("25/12/2025", {"streaming": False}, "date"),
        ("01/12/2025", {"streaming": False}, "string"),
        ("25-Dec-2025", {"streaming": False}, "string"),
        ("25/12/2025", {"streaming": False, "preferDate": "false"}, "string"),
        ("25/12/2025", {}, "string"),
    ],
)
def test_a_batch_infers_dates_with_slashes_if_every_file_settles_them(
    tmp_path, second, options, kind
):
    landing = Landing(tmp_path, "csv", header="true", inferSchema="true", **options)
    landing.write("a.csv", "n,day\n1,08/11/2025\n2,18/10/2025\n").write(
        "b.csv", f"n,day\n3,{second}\n"
    )
    assert landing.update().types == f"n:int,day:{kind}"
    assert not landing.held
