"""What no recorded answer shows of nested values: failures, bulk reading and VARIANT's bytes."""

import json
import random

import pyarrow as pa
import pytest
from pyspark.sql.connect import functions as F
from pyspark.sql.types import VariantVal

from assay.engine.engine import Engine
from assay.engine.spark_compat.rowwise.variants import builder, encoding
from assay.errors import AssayError
from assay.logical import build
from assay.sql.lower import lower_expression


def values(engine, sql, texts):
    frame = engine.spark.createDataFrame(pa.table({"text": texts}))
    source = frame._plan.to_proto(engine.spark.client).root
    return engine.collect(build.select(source, [lower_expression(sql)]))[0].to_pylist()


@pytest.mark.parametrize(
    ("sql", "text", "words"),
    [
        ("transform_keys(map(1, 1, 2, 2), (k, v) -> text)", "a", "DUPLICATED_MAP_KEY"),
        ("map_from_arrays(array(0D, double(text)), array(1, 2))", "-0.0", "DUPLICATED_MAP_KEY"),
        ("slice(array(1), int(text), 1)", "0", "counts from 1"),
        ("from_csv(text, 'a INT', map('mode', 'FAILFAST'))", "1,2", "MALFORMED_RECORD"),
        ("parse_json(text)", '{"a": 1, "a": 2}', "key twice"),
        ("variant_get(parse_json(text), '$', 'INT')", '"1.5"', "INVALID_VARIANT_CAST"),
        ("xpath_string(text, 'a')", '<!DOCTYPE a [<!ENTITY e "x">]><a>&e;</a>', "DOCTYPE"),
        ("xpath_string(text, 'a')", '<!DOCTYPE a SYSTEM "a.dtd"><a/>', "DOCTYPE"),
    ],
)
def test_a_bad_value_fails_the_query(engine, sql, text, words):
    with pytest.raises(AssayError, match=words):
        values(engine, sql, [text])


def test_a_setting_lets_the_last_of_equal_keys_win():
    engine = Engine({"spark.sql.mapKeyDedupPolicy": "LAST_WIN"})
    sql = "map_concat(str_to_map(text), transform_keys(map('x', '4', 'y', '5'), (k, v) -> 'b'))"
    assert values(engine, sql, ["a:1,b:2,a:3"]) == [[("a", "3"), ("b", "5")]]
    engine.close()


@pytest.mark.parametrize(("written", "read"), [("-0", "0.0"), ("-0.0", "-0.0"), ("Inf", "None")])
def test_a_double_is_read_alike_among_few_documents_and_many(engine, written, read):
    documents = [f'{{"x": {written}, "n": {n}}}' for n in range(300)]
    for some in (documents[:1], documents):
        assert set(map(repr, values(engine, "from_json(text, 'x DOUBLE').x", some))) == {read}


def test_a_chain_of_changes_to_a_struct_builds_it_once(engine, monkeypatch):
    monkeypatch.setenv("SPARK_CONNECT_MODE_ENABLED", "1")
    struct = F.struct("id")
    for at in range(20):
        struct = struct.withField(f"f{at}", F.col("id") + at)
    frame = engine.spark.range(1).select(struct.dropFields("id"))
    plan = frame._plan.to_proto(engine.spark.client).root
    assert engine.with_spark_semantics(plan).SerializeToString().count(b"named_struct") == 1
    assert engine.collect(plan)[0].to_pylist() == [{f"f{at}": at for at in range(20)}]


def document(chance, depth):
    if depth == 0 or chance.random() < 0.3:
        whole = chance.choice([-1, 1]) * 2 ** chance.randrange(63) - chance.randrange(2)
        return chance.choice([None, True, False, whole, "é" * chance.choice([0, 31, 32, 400])])
    count = chance.choice([0, 3, 300 if depth == 1 else 2])
    members = {f"k{chance.random()}": document(chance, depth - 1) for _ in range(count)}
    return members if chance.random() < 0.5 else list(members.values())


def test_pyspark_and_assay_read_the_variants_that_each_other_writes():
    chance = random.Random(1)
    for value in (document(chance, 3) for _ in range(30)):
        ours = builder.parse_json(json.dumps(value), lenient=False)
        assert VariantVal(ours["value"], ours["metadata"]).toPython() == value
        theirs = VariantVal.parseJson(json.dumps(value))
        assert encoding.decoded({"value": theirs.value, "metadata": theirs.metadata}) == value
