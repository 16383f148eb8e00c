import json
import re
import shutil

import pyarrow as pa
import pyarrow.parquet as pq
from deltalake import write_deltalake

from lake import shop
from sandbox import landing_table


def verified(box, *arguments, code=0):
    found = json.loads(box.assay("verify", *arguments, "--format", "json", code=code).out)
    return {one["table"]: one for one in found}


def results(found):
    return {name: one["result"] for name, one in found.items()}


def files_of(box, name):
    return [box.root / ".assay" / file.path for file in shop.state(box, name).files_of()]


def without_checksum(text):
    return re.sub(r',"crc32":\d+', "", text)


def plant(box, name, **changes):
    """Change each value of some columns, and make the journal and the Delta log agree with that."""
    for path in files_of(box, name):
        rows, size = pq.read_table(path), path.stat().st_size
        for column, change in changes.items():
            values = pa.array(map(change, rows[column].to_pylist()), rows[column].type)
            rows = rows.set_column(rows.column_names.index(column), column, values)
        pq.write_table(rows, path, write_statistics=False)
        for log in (box.root / ".assay").rglob("0*.json"):
            if path.name in (text := log.read_text()):
                for key in ('"size":', '"size": '):
                    text = text.replace(f"{key}{size},", f"{key}{path.stat().st_size},")
                log.write_text(without_checksum(text))


def test_an_intact_lake_passes_untouched_and_a_planted_row_is_shown(stocked):
    def files():
        return {path: path.stat().st_mtime_ns for path in (stocked.root / ".assay").rglob("*")}

    before = files()
    found = verified(stocked, "--streams")
    assert results(found) == {"raw": "not compared", "sales": "same", "totals": "same"}
    assert files() == before

    row = pa.table({"who": ["eve"], "total": [7]})
    write_deltalake(stocked.root / ".assay/default/totals", row, mode="append")
    said = stocked.assay("verify", "totals", code=1)
    assert "Another tool has changed its rows" in said.out
    assert ["extra", "eve", "7"] in map(str.split, said.out.splitlines())
    assert "Did you mean `totals`" in stocked.assay("verify", "total", code=2).said


def test_the_journal_the_files_and_the_logs_are_checked_against_each_other(stocked):
    lake = stocked.root / ".assay"
    first, second, _ = files_of(stocked, "raw")
    shutil.copy(first, second)
    first.unlink()
    max((lake / "default/sales/_delta_log").glob("*.json")).unlink()
    entry = lake / f"_assay/journal/{2:020d}.json"
    stored = json.loads(without_checksum(entry.read_text()))
    stored["accounts"][-1]["written"] += 1
    entry.write_text(json.dumps(stored))
    found = {name: " ".join(one["problems"]) for name, one in verified(stocked, code=1).items()}
    assert f"{first.name} is missing" in found["raw"]
    assert f"{second.name} holds 3 rows, and the journal says 2" in found["raw"]
    assert "log ends at version 1, and the journal at 2" in found["sales"]
    assert "do not balance" in found["totals"]
    assert "ledger adds up to 4 rows" in found["totals"]
    entry.unlink()
    assert "Entry 2 of the journal" in verified(stocked, "raw", code=1)[None]["problems"][0]


def test_changed_input_or_code_is_named_and_is_no_difference(stocked):
    stocked.land("4.csv", "6,ann,1")
    stocked.run("--refresh", "raw,sales")
    assert verified(stocked, "totals")["totals"]["note"].startswith("Its input sales has changed")
    stocked.pipeline(shop.RAW, shop.SALES.replace("> 0", "> 5"), shop.TOTALS)
    assert "Its code" in verified(stocked, "sales")["sales"]["note"]
    stocked.run()
    assert "earlier code" in verified(stocked, "sales")["sales"]["note"]


def test_nondeterminism_and_last_digits_are_no_difference_and_hide_none(box, monkeypatch):
    box.write("assay.yml", "paths: {/landing: landing}\nsignals: {enabled: false}\n")
    box.pipeline(
        landing_table("id INT, who STRING, x DOUBLE"),
        """
        @dlt.table
        def varying():
            return spark.sql('''
                SELECT who, sum(x) AS total, struct(avg(x) AS mean) AS s, round(avg(x), 1) AS near,
                    collect_list(id) AS ids, any_value(id) AS one, now() AS at, uuid() AS u,
                    datediff(current_date(), DATE'2026-01-01') AS days
                FROM raw GROUP BY who''')

        def top(order):
            return lambda: spark.sql(
                f"SELECT id FROM raw QUALIFY row_number() OVER (ORDER BY {order}) = 1")

        dlt.table(name="tied")(top("who"))
        dlt.table(name="untied")(top("id"))
        """,
    )
    box.land("1.csv", "1,ann,0.1", "2,ann,0.2", "3,bob,NaN")
    box.run("--now", "2026-01-05")
    plant(
        box,
        "varying",
        total=lambda x: x * (1 + 1e-14),
        s=lambda s: {"mean": s["mean"] * (1 - 1e-14)},
        near=lambda x: x - 0.1,
        ids=lambda ids: ids[::-1],
    )
    for name in ("tied", "untied"):
        plant(box, name, id=lambda one: one + 1)
    found = verified(box, "varying", "tied", "untied", code=1)
    assert results(found) == {"varying": "same", "tied": "unsure", "untied": "differs"}
    assert found["varying"]["skipped"] == {"at": "stamp", "u": "random"}
    assert (found["untied"]["unexpected_rows"], found["untied"]["missing_rows"]) == (
        [{"id": 2}],
        [{"id": 1}],
    )
    plant(box, "varying", one=lambda one: 9)
    assert "only in one (order of rows)" in verified(box, "varying")["varying"]["note"]
    monkeypatch.setattr("assay.operations.verify.rows._MOST_JOINED", 0)  # as if very many differed
    plant(box, "varying", total=lambda x: x * (1 + 1e-6), one=lambda one: 3)
    said = box.assay("verify", "varying", code=1).said
    assert "should not be: 1. Rows that are missing: 1." in said
    assert "run --full-refresh varying" in said


def test_a_flipped_bit_is_found_in_a_table_that_is_not_compared(box):
    box.pipeline(landing_table("n INT"))
    box.land("1.csv", "1", "1234567", "9999999")
    box.run()
    (file,) = files_of(box, "raw")
    before, after = ((1234567 + flip).to_bytes(4, "little") for flip in (0, 4096))
    file.write_bytes(file.read_bytes().replace(before, after, 1))
    assert "checksum" in verified(box, code=1)["raw"]["problems"][0]


def test_a_random_initialization_vector_is_no_difference(box, embedded):
    query = "dlt.read('raw').select('s', F.aes_encrypt('s', F.lit('k' * 32)).alias('e'))"
    box.pipeline(landing_table("s STRING"), f"dlt.table(lambda: {query}, name='hidden')")
    box.land("1.csv", "a")
    box.run()
    assert verified(box)["hidden"]["skipped"] == {"e": "random"}
