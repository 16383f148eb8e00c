"""Making structs, naming their fields, and changing them."""

from collections.abc import Callable, Sequence
from functools import reduce

from pyspark.sql.types import StructType

from assay.engine.spark_compat.call import Call, Family
from assay.engine.spark_compat.names import column_name
from assay.engine.spark_compat.rules.constants import folded
from assay.engine.spark_compat.rules.nested.containers import Fields, rebuilt, struct_of
from assay.engine.spark_compat.value import Value, sail
from assay.errors import CodeError
from assay.logical import build
from assay.logical.names import split_name
from assay.logical.tree import Expression

RULES = Family()


def with_field_names(function: str, arguments: Sequence[Expression]) -> list[Expression]:
    """The arguments of `struct` or `arrays_zip`, each under the name that its field gets."""
    return [
        _named(it, f"col{at + 1}" if function == "struct" else str(at))
        for at, it in enumerate(arguments)
    ]


def _named(argument: Expression, default: str) -> Expression:
    if argument.HasField("alias"):
        return argument
    if argument.HasField("unresolved_attribute"):
        return build.alias(argument, column_name(argument))
    if parts := argument.unresolved_named_lambda_variable.name_parts:
        return build.alias(argument, parts[-1])
    key = argument.unresolved_extract_value.extraction.literal.string
    return build.alias(argument, key or default)


@RULES.rule("named_struct")
def with_names(call: Call) -> Value:
    names = [folded(call, at) for at in range(0, len(call.args), 2)]
    if not all(isinstance(it, str) for it in names):
        raise CodeError("`named_struct` takes a name and a value in turn.")
    fields = list(zip(names, call.args[1::2], strict=True))
    return struct_of(fields) if fields else sail("struct", StructType())


@RULES.rule("with_field drop_field")
def update(call: Call) -> Value:
    struct, path, *value = call.args
    return _updated(struct, split_name(path.constant) or [""], value)


def _updated(struct: Value, path: Sequence[str], value: Sequence[Value]) -> Value:
    name, *inner = path
    if not isinstance(struct.type, StructType):
        raise CodeError(
            f"{struct.type.simpleString().upper()} is not a struct, so it has no field `{name}`."
        )

    def change(fields: Fields) -> Fields:
        found = [it for old, it in fields if old.lower() == name.lower()]
        if inner and len(found) != 1:
            raise CodeError(f"The struct must have one field `{name}`, and has {len(found)}.")
        new = [(name, it) for it in ([_updated(found[0], inner, value)] if inner else value)]
        kept = [it for old in fields for it in (new if old[0].lower() == name.lower() else [old])]
        if not (changed := kept if found else kept + new):
            raise CodeError("`dropFields` cannot drop all the fields of a struct.")
        return changed

    if isinstance(struct, _Updated):  # one struct is built, however long the chain of changes
        return _Updated(struct.original, (*struct.changes, change))
    return _Updated(struct, (change,))


class _Updated(Value):
    def __init__(self, original: Value, changes: Sequence[Callable[[Fields], Fields]]) -> None:
        made = rebuilt(original, lambda fields: reduce(lambda it, one: one(it), changes, fields))
        super().__init__(made.expr, made.type, [made])
        self.original, self.changes = original, changes
