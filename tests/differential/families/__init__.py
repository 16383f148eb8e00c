"""What the generator must know of each family of signatures, in a module of the family's name.

OPERANDS gives SQL for the parameters that have a name, by `function.name` or by `name` alone. In
it, `<kind>` stands for any operand of that kind.
SPELLINGS gives a format for a function that SQL does not call by its name, and after ` ~ ` any
format for Python. `{0}` is the first operand, and `{rest}` all the others.
SHOWN gives a format for the Python that makes a result comparable, such as by sorting a set.
VARYING names the functions whose values are random, estimated or the machine's. Only their types
are compared.
INEXACT names the functions whose floats may differ from Spark's in their last digits.
"""

from importlib import import_module

from assay.engine.spark_compat.signatures.parse import signatures

FAMILIES = {
    name: import_module(f"differential.families.{name}")
    for name in sorted({it.family for listed in signatures().values() for it in listed})
}


def gathered(table):
    return {name for family in FAMILIES.values() for name in getattr(family, table, "").split()}
