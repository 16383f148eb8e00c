"""Numbers and truth values in fields that are declared as text, as in a bronze table.

Arrow's parser refuses them. So they are quoted and marked before it runs, and spelt as Spark would
afterwards.
"""

import re
from collections.abc import Iterator

import pyarrow as pa
from pyspark.sql import types as T

from assay.engine.spark_compat import types as t
from assay.engine.spark_compat.rowwise.json_text import dump_float

_MARK, _WRITTEN_MARK = "\x01", r"\u0001"
# What a longer or a broken number leaves behind the quotes makes the parser refuse the document.
_BARE = r"-?(?:0|[1-9][0-9]{0,29})(?:\.[0-9]+)?(?:[eE][-+]?[0-9]+)?|true|false"
_PLAIN_NAME = re.compile(r"\w[\w -]*", re.ASCII)


def quoted(documents: pa.Array, schema: T.DataType) -> pa.Array | None:
    """None if a document has the mark already."""
    import pyarrow.compute as pc  # slow to import

    if pc.any(pc.match_substring(documents, _WRITTEN_MARK)).as_py():
        return None
    fields = list(_fields(schema, in_array=False))
    # The pattern sees no nesting, so a name must be text wherever it is declared.
    others = {name for name, is_text in fields if not is_text}
    names = sorted({name for name, _ in fields if _PLAIN_NAME.fullmatch(name)} - others)
    if not names:
        return documents
    pattern = rf'([{{,][ \t]*"(?:{"|".join(names)})"[ \t]*:[ \t]*)({_BARE})'
    return pc.replace_substring_regex(documents, pattern, rf'\1"\{_WRITTEN_MARK}\2"')


def as_text(values: pa.Array) -> pa.Array:
    import pyarrow.compute as pc

    marked = pc.starts_with(values, _MARK).fill_null(False)
    if not marked.true_count:
        return values
    coded = values.filter(marked).dictionary_encode()
    spelt = pa.array([_spelt(one[1:]) for one in coded.dictionary.to_pylist()], values.type)
    return pc.replace_with_mask(values, marked, spelt.take(coded.indices))


def _spelt(bare: str) -> str:
    if bare in ("true", "false"):
        return bare
    return str(int(bare)) if bare.lstrip("-").isdigit() else dump_float(float(bare))


def _fields(schema: T.DataType, *, in_array: bool) -> Iterator[tuple[str, bool]]:
    """Each name, and whether it is one text."""
    if isinstance(schema, T.ArrayType):
        yield from _fields(schema.elementType, in_array=True)
    for field in schema if isinstance(schema, T.StructType) else ():
        yield field.name, field.dataType == t.STRING and not in_array
        yield from _fields(field.dataType, in_array=in_array)
