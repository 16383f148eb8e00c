"""AES. Sail's own takes one row at a time, and runs CBC when it is asked for ECB."""

from assay.engine.spark_compat import types as t
from assay.engine.spark_compat.call import Call, Family
from assay.engine.spark_compat.slow_path import for_each_row, in_python
from assay.engine.spark_compat.value import Value, constant, lit

RULES = Family()


@RULES.rule("aes_encrypt")
def encrypt(call: Call) -> Value:
    # Only here, as a cluster's workers import the rules and need no `cryptography`.
    from assay.engine.spark_compat.rowwise import ciphers

    plain, key, mode, *rest = _with_defaults(call, 2)
    is_random = str(mode.constant).upper() != "ECB"
    is_grouped = call.beforehand is not None and call.beforehand.is_aggregate
    if is_random and plain.is_constant and not is_grouped:  # each row gets an IV of its own
        plain = for_each_row(plain)
    return in_python(ciphers.encrypt, t.BINARY, plain, key, mode, *rest)


@RULES.rule("aes_decrypt try_aes_decrypt")
def decrypt(call: Call) -> Value:
    from assay.engine.spark_compat.rowwise import ciphers

    function = ciphers.decrypt if call.name == "aes_decrypt" else ciphers.try_decrypt
    return in_python(function, t.BINARY, *_with_defaults(call, 1))


def _with_defaults(call: Call, binaries: int) -> list[Value]:
    defaults = [lit("GCM"), lit("DEFAULT"), *[constant(b"", t.BINARY)] * binaries]
    return [*call.args, *defaults[len(call.args) - 2 :]]
