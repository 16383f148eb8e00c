"""Describes the members of PySpark and sqlglot that Assay patches, as they are before it does.

After an upgrade, read what has changed in each member, adapt the patch, and then run
`python tests/patches/members.py > tests/patches/members.txt`.
"""

import inspect
from hashlib import sha256
from pkgutil import resolve_name

from assay.patches import pyspark, sqlglot
from assay.patches.patch import Patch


def declared(*libraries):
    return [it for library in libraries for it in vars(library).values() if isinstance(it, Patch)]


def described(owner, name):
    member = inspect.getattr_static(owner, name, None)
    if member is None and name in getattr(owner, "__dict__", ()):
        return "None"
    if member is None and inspect.isclass(owner):
        is_set_by_init = f"self.{name} =" in inspect.getsource(owner.__init__)
        member = owner.__init__ if is_set_by_init else None
    function = getattr(member, "fget", None) or getattr(member, "__func__", member)
    if not inspect.isfunction(function):
        return "absent" if member is None else type(member).__name__
    source = sha256(inspect.getsource(function).encode()).hexdigest()[:12]
    return f"({', '.join(inspect.signature(function).parameters)}) {source}"


if __name__ == "__main__":
    for patch in declared(pyspark, sqlglot):
        for name in patch.members:
            print(f"{patch.owner}.{name}", described(resolve_name(patch.owner), name))
