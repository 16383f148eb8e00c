"""What a recorded answer cannot show of the scalar functions: their errors, and their chance."""

import pytest

from assay.engine.engine import Engine
from differential.answers import AssaysAnswers

KEY = "'1234567890abcdef'"


@pytest.fixture(scope="module")
def assay(tmp_path_factory):
    engine = Engine({"spark.sql.ansi.enabled": "true"})
    yield AssaysAnswers(engine, tmp_path_factory.mktemp("sample"))
    engine.close()


def answer(assay, sql):
    return assay.to_columns("plain", [f"F.expr({sql!r})"])[0]


@pytest.mark.parametrize(
    "sql",
    [
        "assert_true(flag OR NOT flag)",
        "substring_index(word, ',', qty)",
        "getbit(tiny, 8)",
        "elt(3, word, s)",
        "conv(repeat('F', 17), 16, 10)",
        "to_number(s, '999')",
        "to_binary(word, 'base64')",
        "decode(raw, 'UTF-8')",
        "encode(word, 'US-ASCII')",
        "parse_url(word, 'HOST')",
        r"word LIKE '\\a'",
        f"aes_decrypt(aes_encrypt(word, {KEY}), reverse({KEY}))",
        f"aes_encrypt(word, {KEY}, 'ECB', 'NONE')",
    ],
)
def test_a_value_that_spark_rejects_is_rejected(assay, sql):
    assert answer(assay, sql).get("error") in ("failed", "invalid")


@pytest.mark.parametrize("plain", ["'same'", "CAST(flag AS STRING)"])
def test_equal_values_are_encrypted_differently(assay, plain):
    secrets = answer(assay, f"aes_encrypt(coalesce({plain}, ''), {KEY})")["rows"]
    assert len(set(secrets)) == len(secrets) > 1


@pytest.mark.parametrize(
    "sql",
    [
        "qty = 0 OR 10 / qty > 1",
        "if(qty = 0, true, 10 / qty > 1)",
        "coalesce(if(qty = 0, true, NULL), 10 / qty > 1)",
    ],
)
def test_a_condition_guards_another_that_would_fail(assay, sql):
    assert answer(assay, sql)["rows"][:4] == [True, True, False, False]


def test_mask_takes_named_arguments(assay):
    assert (
        answer(assay, "mask(word, otherChar => '*', upperChar => 'Q')")["rows"][0] == "Qxxxx*Qxxxx"
    )


def test_a_bad_value_is_named_with_no_traceback(assay):
    said = answer(assay, "to_number(word, '99')")["message"]
    assert said.startswith("[INVALID_FORMAT] `Hello World` does not match")
