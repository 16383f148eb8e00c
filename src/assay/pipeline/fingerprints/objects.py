"""Hashes a Python function by what it does: its bytecode, and every value that it can reach.

A pickle will not do. It holds file names and line numbers, and only the name of what is imported.
"""

import copyreg
import dis
import re
import sys
from collections.abc import Iterable, Iterator
from hashlib import sha256
from importlib import import_module
from importlib.util import find_spec, resolve_name
from pathlib import Path
from types import (
    BuiltinFunctionType,
    CodeType,
    FunctionType,
    GetSetDescriptorType,
    MappingProxyType,
    MemberDescriptorType,
    ModuleType,
)
from typing import Any

from assay.engine.session.call_sites import is_users
from assay.pipeline.fingerprints import libraries, members
from assay.pipeline.load.user_code import as_if_started_in

_PLAIN = {type(None), type(...), bool, int, float, complex, str}
_ATTRIBUTE_LOADS = ("LOAD_ATTR", "LOAD_METHOD", "LOAD_SUPER_ATTR", "IMPORT_FROM")
_BY_NAME = {"getattr", "vars", "attrgetter", "methodcaller", "__dict__"}
_FORMAT_FIELD = re.compile(r"\{\w*\.([\w.]+)")
_BOOKKEEPING = {
    *("__dict__", "__doc__", "__firstlineno__", "__module__", "__slotnames__", "__weakref__"),
    *("_abc_impl", "_value2member_map_"),
}


class Hasher:
    """The project's code is followed. Of a library it takes the name, and notes that it is used."""

    def __init__(self, root: Path, *, code_only: bool = False) -> None:
        """`code_only` leaves out what may differ with no edit to the project.

        That is the place of its folder, the order of a dict, and unlisted libraries' objects.
        """
        self._root = root
        self._code_only = code_only
        self._hash = sha256()
        self._seen: dict[int, tuple[int, object]] = {}
        self._modules: list[tuple[ModuleType, set[str]]] = []
        """The project's, each with those of its names that are hashed."""
        self._words: set[str] = set()
        self.libraries: set[str] = set()
        self.attributes: set[str] = set()
        self.builtins: set[str] = set()
        self.unreadable: set[str] = set()
        """What could not be looked into."""

    def digest(self, value: object) -> str:
        try:
            self._add(value)
            while self._add_module_members():
                pass
        except RecursionError:
            self.unreadable.add("a deeply nested value")
            return ""
        return self._hash.hexdigest()

    def _note(self, *words: object) -> None:
        text = repr(words)
        self._hash.update((text.replace(str(self._root), "") if self._code_only else text).encode())

    def _add(self, value: Any) -> None:
        kind = type(value)
        if kind in _PLAIN:
            self._note(value)
        elif kind in (bytes, bytearray):
            self._note("bytes", len(value))
            self._hash.update(value)
        elif kind is tuple:
            self._add_all("tuple", value)
        elif kind in (set, frozenset):
            self._add_all("set", sorted(value, key=repr))
        elif id(value) in self._seen:
            self._note("again", self._seen[id(value)][0])
        else:
            self._seen[id(value)] = len(self._seen), value
            self._add_all(kind.__name__, self._parts(value))

    def _add_all(self, label: str, values: Iterable[object]) -> None:
        if isinstance(values, list | tuple) and _PLAIN.issuperset(map(type, values)):
            self._note(label, *values)  # a large lookup table takes one step
            return
        self._note(label)
        for value in values:
            self._add(value)
        self._note()

    def _parts(self, value: Any) -> Iterable[object]:
        if type(value) is list:
            return value
        if type(value) in (dict, MappingProxyType):
            keys = sorted(value, key=repr) if self._code_only else list(value)
            return [tuple(keys), tuple(map(value.get, keys))]
        if isinstance(value, FunctionType):
            return self._function(value)
        if isinstance(value, ModuleType):
            return self._module(value)
        if isinstance(value, type):
            return self._class(value)
        return members.wrapped(value) or self._object(value)

    def _named(self, module: str, name: str) -> list[object]:
        if (module, name) == ("builtins", ""):  # through the module, `open` is a mere attribute
            self.unreadable.add(module)
        self.libraries.add(libraries.library_of(module))
        self.attributes.update(module.split(".")[1:], name.split(".")[-1:])
        return [libraries.library_of(module), name]

    def _function(self, function: FunctionType) -> Iterator[object]:
        code, scope = function.__code__, function.__globals__
        if is_users(code.co_filename):
            yield from self._code(code, scope)
            yield from (function.__defaults__, function.__kwdefaults__, vars(function))
            yield from members.closure(function)
            return
        yield from self._named(scope.get("__name__", ""), code.co_name)
        if not members.is_from_library(function):  # a library's wrapper of the project's function
            yield from members.closure(function)

    def _code(self, code: CodeType, scope: dict[str, Any]) -> Iterator[object]:
        arguments = code.co_argcount, code.co_posonlyargcount, code.co_kwonlyargcount
        self._note(arguments, code.co_varnames, code.co_freevars)
        self._note(getattr(code, "co_exceptiontable", b""))
        steps = list(dis.get_instructions(code))
        steps = [step for step in steps if step.opname != "EXTENDED_ARG"]
        for index, step in enumerate(steps):
            if step.opcode in dis.hasconst:
                yield from self._constant(code.co_consts[step.arg or 0], scope)
                continue
            self._note(step.opname, step.argval if step.opcode in dis.hasname else step.arg)
            if step.opname in _ATTRIBUTE_LOADS:
                self.attributes.add(step.argval)
            elif step.opname == "IMPORT_NAME":
                yield from self._imported("." * steps[index - 2].argval + step.argval, scope)
            elif step.opname in ("LOAD_GLOBAL", "LOAD_NAME"):
                if step.argval in scope:
                    yield scope[step.argval]
                else:
                    self.builtins.add(step.argval)

    def _constant(self, value: object, scope: dict[str, Any]) -> Iterable[object]:
        if isinstance(value, CodeType):
            return self._code(value, scope)
        if isinstance(value, str) and value.isidentifier():
            self._words.add(value)
            if value in ("now", "today"):  # as in pd.Timestamp("now")
                self.attributes.add(value)
        elif isinstance(value, str):  # "{0.RATE}".format(settings) names an attribute
            self.attributes.update(*(path.split(".") for path in _FORMAT_FIELD.findall(value)))
        return [value]

    def _imported(self, written: str, scope: dict[str, Any]) -> list[object]:
        """An import inside a function. A library is not loaded for this: it may take seconds."""
        try:
            name = resolve_name(written, scope.get("__package__"))
            top = name.partition(".")[0]
            spec = None if top in sys.stdlib_module_names else find_spec(top)
            places = spec and (spec.submodule_search_locations or [str(spec.origin)])
            if not any(is_users(f"{place}/") for place in places or ()):
                return self._named(name, "")
            return [self._import(name), self._import(top)]
        except Exception:  # it may need what only a cluster's workers have
            self.unreadable.add(written)
            return []

    def _import(self, name: str) -> ModuleType:
        if name in sys.modules:
            return sys.modules[name]
        with as_if_started_in(self._root):
            return import_module(name)

    def _module(self, module: ModuleType) -> list[object]:
        if not members.is_users_module(module):
            return self._named(module.__name__, "")
        self._modules.append((module, set()))
        return [module.__name__]

    def _add_module_members(self) -> bool:
        """Those that some code names, so that an edit to another function changes nothing."""
        by_name = bool(_BY_NAME & (self.builtins | self.attributes))
        if by_name or "hasattr" in self.builtins:
            self.attributes |= self._words
        before = len(self.attributes), len(self.builtins), len(self._modules)
        added = False
        for module, done in list(self._modules):
            every = {name for name in vars(module) if by_name and not name.startswith("__")}
            self._import_submodules(module)
            for name in sorted(vars(module).keys() & {*self.attributes, *every, "__getattr__"}):
                if name not in done and not members.is_unnamed_submodule(
                    module, name, self.attributes
                ):
                    done.add(name)
                    self._add((module.__name__, name, vars(module)[name]))
                    added = True
        return added or before != (len(self.attributes), len(self.builtins), len(self._modules))

    def _import_submodules(self, package: ModuleType) -> None:
        """`from package import module` finds what is not yet among the package's names."""
        for name in self.attributes - vars(package).keys() if "__path__" in vars(package) else ():
            try:
                if find_spec(f"{package.__name__}.{name}"):
                    self._import(f"{package.__name__}.{name}")
            except Exception:
                self.unreadable.add(f"{package.__name__}.{name}")

    def _class(self, kind: type) -> list[object]:
        own = {name: one for name, one in vars(kind).items() if name not in _BOOKKEEPING}
        # A class that a library makes for its caller, as `make_dataclass` does, bears its name.
        made = kind.__module__ in ("types", "abc") and any(
            map(members.is_users_function, own.values())
        )
        if members.is_from_library(kind) and not made:
            return self._named(kind.__module__, kind.__qualname__)
        metaclass = [] if members.is_from_library(type(kind)) else [type(kind)]
        return [kind.__name__, kind.__bases__, sorted(own.items()), *metaclass]

    def _object(self, value: Any) -> list[object]:
        kind = type(value)
        if isinstance(value, GetSetDescriptorType | MemberDescriptorType):
            return [value.__name__]
        if isinstance(value, BuiltinFunctionType):
            owner = value.__self__
            bound = [] if owner is None or isinstance(owner, ModuleType) else [owner]
            module = value.__module__ or getattr(owner, "__name__", "builtins")
            if module == "builtins" and value is not getattr:  # which many pickles name
                self.builtins.add(value.__name__)
            return [*self._named("builtins" if bound else module, value.__name__), *bound]
        listed = libraries.is_listed(libraries.library_of(kind.__module__))
        if self._code_only and members.is_from_library(kind) and not listed:
            return [kind]
        return self._state(value)

    def _state(self, value: Any) -> list[object]:
        """What a pickle would hold of it."""
        reducer = copyreg.dispatch_table.get(type(value))
        try:
            reduced = reducer(value) if reducer else value.__reduce_ex__(4)
            if isinstance(reduced, str):
                return self._named(getattr(value, "__module__", None) or "builtins", reduced)
            parts = [list(part) if isinstance(part, Iterator) else part for part in reduced]
        except Exception:  # an open file, a connection or a lock
            self.unreadable.add(type(value).__name__)
            parts = []
        return [type(value), *parts]
