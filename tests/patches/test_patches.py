import ast
import inspect
import json
import os
import subprocess
import sys
from importlib import import_module
from pathlib import Path
from pkgutil import resolve_name

import pytest

import assay
from assay.patches import pyspark, python, sqlglot
from assay.patches.patch import ABSENT, Patch
from patches.members import declared

HERE, SOURCE = Path(__file__).parent, Path(assay.__file__).parent
FILES = [
    file
    for file in sorted(SOURCE.rglob("*.py"))
    if file.relative_to(SOURCE).parts[0] not in ("examples", "patches")
]
# Python and Flask offer these for a program to set.
SETTINGS = (
    *("os.environ", "sys.argv", "sys.dont_write_bytecode", "sys.path", "sys.stderr", "sys.stdout"),
    *("setattr(sys, ", "vars(sys).setdefault('_assay", "g."),
)


def _python(*arguments):
    done = subprocess.run([sys.executable, *arguments], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_the_patched_members_of_pyspark_and_sqlglot_have_not_changed():
    recorded = (HERE / "members.txt").read_text()
    assert _python(HERE / "members.py").splitlines() == recorded.splitlines()


@pytest.mark.parametrize("patch", [python.OPEN, python.IO_OPEN, python.OS_PATHS])
def test_the_functions_for_mounts_take_their_paths_first(patch):
    for name in patch.members:
        if name.endswith("xattr") and sys.platform != "linux":
            continue
        function = getattr(resolve_name(patch.owner), name)
        # `utime` has a default that `inspect` cannot read.
        text = getattr(function, "__text_signature__", None) or str(inspect.signature(function))
        paths = ("(path", "(file", "(name", "(src, dst")
        assert text.replace("$module, /, ", "").startswith(paths), name


def test_a_deep_plan_can_be_parsed_under_python_c():
    code = """if True:
        from assay.logical import build, tree
        plan = tree.Relation()
        for _ in range(200):
            plan = build.limit(plan, 1)
        print(tree.Relation.FromString(plan.SerializeToString()) == plan, "__file__" in globals())
    """
    assert _python("-c", code) == "True False\n"


def test_help_imports_neither_pyspark_nor_sqlglot():
    code = """if True:
        import sys, assay.patches.pyspark, assay.patches.sqlglot
        from assay.cli.main import invoke
        invoke(["--help"])
        assert not {"pyspark", "sqlglot"} & sys.modules.keys()
    """
    _python("-c", code)


def test_a_patch_is_undone_after_an_error():
    patch, before = Patch("json", "dumps loads added", reason="A test."), dict(vars(json))
    with pytest.raises(KeyError), patch.applied({"dumps": 1, "loads": ABSENT, "added": 2}):
        assert (json.dumps, json.added, hasattr(json, "loads")) == (1, 2, False)
        raise KeyError
    assert vars(json) == before


def test_a_member_that_is_not_declared_is_refused():
    with pytest.raises(AssertionError):
        python.OS_PATHS.apply({"getcwd": os.getcwd})


def _changes_to_libraries(code):
    nodes = list(ast.walk(ast.parse(code)))
    libraries = {
        (alias.asname or alias.name).partition(".")[0]
        for node in nodes
        if isinstance(node, ast.Import | ast.ImportFrom)
        for alias in node.names
        if not (getattr(node, "module", None) or alias.name).startswith("assay")
    }

    def is_a_librarys(node):
        if isinstance(node, ast.Call) and ast.unparse(node.func) == "vars":
            return is_a_librarys(node.args[0])
        if isinstance(node, ast.Attribute | ast.Subscript):
            return is_a_librarys(node.value)
        return isinstance(node, ast.Name) and node.id in libraries

    def changed_by(node):
        if isinstance(node, ast.Attribute | ast.Subscript) and isinstance(node.ctx, ast.Store):
            return node
        if not isinstance(node, ast.Call):
            return None
        if ast.unparse(node.func) in ("setattr", "delattr"):
            return node.args[0]
        changes = getattr(node.func, "attr", "") in ("update", "setdefault", "pop")
        return node.func.value if changes else None

    found = (ast.unparse(node) for node in nodes if is_a_librarys(changed_by(node)))
    return [text for text in found if not text.startswith(SETTINGS)]


@pytest.mark.parametrize(
    "code",
    [
        "import os; os.stat = 1",
        "import sys; sys.modules['dlt'] = 1",
        "import pyspark; vars(pyspark).update(a=1)",
        "from sqlglot import exp; setattr(exp.Select, 'a', 1)",
    ],
)
def test_a_patch_is_recognized(code):
    assert _changes_to_libraries(code)


def test_no_other_code_patches_a_library():
    found = {str(file): _changes_to_libraries(file.read_text()) for file in FILES}
    assert {file: changes for file, changes in found.items() if changes} == {}


def test_each_private_method_that_a_subclass_overrides_is_declared():
    known = [(resolve_name(it.owner), it.members) for it in declared(pyspark, sqlglot)]
    found, undeclared = set(), set()
    for file in FILES:
        if "pyspark" not in (code := file.read_text()) and "sqlglot" not in code:
            continue
        parts = file.relative_to(SOURCE.parent).with_suffix("").parts
        module = import_module(".".join(parts))
        for _, ours in inspect.getmembers(module, inspect.isclass):
            bases = [it for it in ours.__mro__ if it.__module__.startswith(("pyspark", "sqlglot"))]
            for name, member in vars(ours).items() if ours.__module__ == module.__name__ else ():
                is_private = name.startswith("_") and not name.startswith("__")
                if is_private and callable(member) and any(name in vars(it) for it in bases):
                    found.add(name)
                    if not any(owner in bases and name in names for owner, names in known):
                        undeclared.add(f"{ours.__name__}.{name}")
    assert undeclared == set()
    assert found >= {*sqlglot.PARSER.members, *pyspark.CLIENT.members}
