"""The list of signatures holds only what has been compared with Spark, and leaves little out."""

import random
import re
from fnmatch import fnmatch
from pathlib import Path

import pytest

from assay.engine.engine import Engine
from assay.engine.spark_compat.signatures.parse import signatures
from assay.logical.built_in import BUILT_IN
from differential.answers import AssaysAnswers, SparksAnswers
from differential.calls import forms, random_call
from differential.comparison import compare
from differential.oracle import oracle  # noqa: F401
from differential.sweep import proves

_MANUAL = Path(__file__).parents[2] / "docs" / "spark-answers.md"
# These are syntax, or tables, or are written out as other calls before the list is consulted.
_NO_CALLS = {
    "case",
    "cast",
    "grouping",
    "grouping_id",
    "input_file_name",
    "percentile_cont",
    "range",
}
_ONLY_IN_FROM = ("variant_explode", "variant_explode_outer")  # recorded answers hold these
_ROUNDS = 200


def _takes_only_null(form):
    return any(parameter.kinds == ("null",) for parameter in form.signature.parameters)


@pytest.mark.spark
def test_each_signature_gives_sparks_values(oracle, tmp_path):  # noqa: F811
    spark, assay = SparksAnswers(oracle, tmp_path), AssaysAnswers(Engine(), tmp_path)
    chance, unproved, different = (
        random.Random(1),
        {it for it in forms() if it.name not in _ONLY_IN_FROM},
        [],
    )
    for _ in range(_ROUNDS):
        drawn = {random_call(form, chance, depth=0): form for form in forms() if form in unproved}
        form_of = {source: form for (_, source), form in drawn.items()}
        for case in compare(spark, assay, drawn):
            form = form_of[case.source.partition(" on t.")[0]]
            if proves(case) or (case.verdict == "equal" and _takes_only_null(form)):
                unproved.discard(form)
            elif case.verdict == "different":
                different.append(str(case))
    assay.engine.close()
    assert not different, "\n".join(different)
    assert not unproved, "\n".join(sorted(map(str, unproved)))


def test_the_manual_names_each_function_that_is_not_listed():
    section = _MANUAL.read_text().partition("## What is refused")[2].partition("\n## ")[0]
    named = re.findall(r"`([a-z_]+\*?)`", section)
    unlisted = BUILT_IN - signatures().keys() - _NO_CALLS
    assert [name for name in sorted(unlisted) if not any(fnmatch(name, it) for it in named)] == []
