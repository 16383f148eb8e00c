"""Each case gives the answer recorded from Spark, and would not without its rule.

A line of a text file in `cases` names a rule, or `-` for the rewriter as a whole, and then a query:
a SQL expression over the sample table, an aggregate after `@`, or DataFrame code. Spark's answers
lie beside it. ASSAY_RECORD=1 with the `spark` tests records them again.
"""

import json
import os
from pathlib import Path

import pytest

from assay.engine.engine import Engine
from assay.engine.spark_compat.rewriter import Rewriter
from assay.engine.spark_compat.rules.catalog import FUNCTION_RULES, RELATION_RULES
from differential.answers import AssaysAnswers, SparksAnswers
from differential.oracle import oracle  # noqa: F401

FILES = sorted(Path(__file__).with_name("cases").glob("*.txt"))
# Spark's answer to these is none to compare with: what differs by machine, and a refusal.
UNRECORDED = {"fields.read_clock", "sketches.refuse_moving_frames", "text.login_name"}
# These differ from Sail only where Spark fails, which test_scalars.py holds.
UNRECORDED |= {"misc.assert_true", "substrings.up_to_delimiter"}


def cases_in(file):
    lines = file.read_text(encoding="utf-8").splitlines()
    return [tuple(line.split(" ", 1)) for line in lines if line and not line.startswith("#")]


CASES = [case for file in FILES for case in cases_in(file)]


class Forgetful(Engine):
    """Remembers no rewrite, so that a rule can be taken away. Without `rules` it is plain Sail."""

    rules = True

    def with_spark_semantics(self, relation):
        return Rewriter(self._analyze, self.conf).rewrite(relation) if self.rules else relation


@pytest.fixture(scope="module")
def assay(tmp_path_factory):
    engine = Forgetful()
    yield AssaysAnswers(engine, tmp_path_factory.mktemp("sample"))
    engine.close()


@pytest.fixture(scope="module")
def recorded():
    records = (file.with_suffix(".jsonl").read_text() for file in FILES)
    return dict(json.loads(line) for record in records for line in record.splitlines())


def answer(answers, query):
    if query.startswith(("t.", "spark.", "(lambda")):
        return answers.to_query(query)
    kind = "aggregate" if query.startswith("@") else "plain"
    return answers.to_columns(kind, [f"F.expr({query.removeprefix('@')!r}).alias('it')"])[0]


def name_of(rule):
    return f"{rule.__module__.rpartition('.')[2]}.{rule.__name__}"


@pytest.mark.parametrize(("rule", "query"), CASES)
def test_the_rule_is_what_gives_sparks_answer(assay, recorded, monkeypatch, rule, query):
    assert answer(assay, query) == recorded[query]

    monkeypatch.setattr(assay.engine, "rules", rule != "-")
    for table in (FUNCTION_RULES, RELATION_RULES):
        for key in [key for key, found in table.items() if name_of(found) == rule]:
            monkeypatch.delitem(table, key)
    try:
        without = answer(assay, query)
    except AssertionError:  # Sail panicked, and PySpark got no rows
        return
    essence = [(it.get("types"), it.get("rows")) for it in (without, recorded[query])]
    assert essence[0] != essence[1], "Sail now gives this answer by itself"


def test_every_rule_has_a_case():
    rules = set(map(name_of, [*FUNCTION_RULES.values(), *RELATION_RULES.values()]))
    assert rules - UNRECORDED == {rule for rule, _ in CASES} - {"-"}


@pytest.mark.spark
@pytest.mark.parametrize("file", FILES, ids=lambda file: file.stem)
def test_the_record_is_what_spark_answers(oracle, tmp_path, file):  # noqa: F811
    spark = SparksAnswers(oracle, tmp_path)
    answers = {query: answer(spark, query) for _, query in cases_in(file)}
    assert {query: it for query, it in answers.items() if "error" in it} == {}
    lines = [json.dumps(it, separators=(",", ":")) for it in answers.items()]
    record = file.with_suffix(".jsonl")
    if os.environ.get("ASSAY_RECORD"):
        record.write_text("\n".join(lines) + "\n")
    assert lines == record.read_text().splitlines()
