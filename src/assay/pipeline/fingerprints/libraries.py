"""The libraries that a Python function may use and still be known to depend on its arguments alone.

What is not listed may read a file, the environment, the network or the clock.
"""

import os
import sys
import time
from collections.abc import Set
from functools import cache
from importlib import metadata


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_PURE = _words(
    """
    __future__ abc array ast base64 binascii bisect blake2 builtins calendar cmath
    collections colorsys contextlib copy copyreg csv dataclasses datetime decimal difflib
    encodings enum fnmatch fractions functools hashlib heapq hmac html ipaddress itertools
    json logging math md5 numbers operator pyspark pytz random re secrets sha1 sha256 sha3 sha512
    sre statistics string struct textwrap thread traceback types typing typing_extensions
    unicodedata uuid warnings zlib zoneinfo
    """
)
_PATH_TEXT = _words("basename dirname join normpath path sep split splitext")
_SYSTEM = frozenset({*dir(os), *dir(os.path)}) - _PATH_TEXT
_READERS = {
    "codecs": _words("open"),
    "dateutil": _words("parse parser tzlocal"),  # it takes what a text lacks from today's date
    "email": _words("formatdate localtime make_msgid"),
    "gzip": _words("GzipFile open"),
    "io": _words("FileIO open open_code"),
    "numpy": _words("DataSource fromfile fromregex genfromtxt load loadtxt memmap open_memmap"),
    "os": _SYSTEM,
    "pandas": _words("ExcelFile HDFStore"),
    "posixpath": _SYSTEM,
    "pyarrow": _words("OSFile dataset feather flight fs input_stream ipc memory_map orc parquet"),
    "time": frozenset(dir(time)) - _words("sleep strptime"),
    "urllib": _words("request robotparser"),
}
"""Libraries that are pure but for these names."""
_ALWAYS = _words("now today utcnow")
_BUILTINS = _words("__import__ eval exec globals input open")


def library_of(module: str) -> str:
    """Python's `_json` is a part of `json`."""
    top = module.partition(".")[0]
    return top.lstrip("_") if top in sys.stdlib_module_names and top != "__future__" else top


def is_listed(library: str) -> bool:
    return library in _PURE or library in _READERS


def untracked_use(libraries: Set[str], attributes: Set[str], builtins: Set[str]) -> str:
    """Something that the function uses and whose changes Assay cannot detect, or else empty."""
    found = [*(builtins & _BUILTINS), *(name for name in libraries if not is_listed(name))]
    for library in libraries & _READERS.keys():
        found += [f"{library}.{name}" for name in attributes & _READERS[library]]
    if libraries & {"pandas", "pyarrow"}:
        found += [name for name in attributes if name.startswith(("read_", "open_"))]
    return min(found or attributes & _ALWAYS, default="")


def is_random(libraries: Set[str], attributes: Set[str], builtins: Set[str]) -> bool:
    """`hash` of a text differs from one process to the next."""
    sampled = libraries & {"numpy", "pandas"} and attributes & {"random", "sample"}
    ids = attributes & {"uuid1", "uuid4", "uuid6", "uuid7"}
    return bool(sampled or ids or builtins & {"hash", "id"} or libraries & {"random", "secrets"})


@cache
def version_of(library: str) -> str:
    """Python's and PySpark's are kept with every flow."""
    if library in _PURE - {"pytz", "typing_extensions"} or library in sys.stdlib_module_names:
        return ""
    try:
        return metadata.version(library)
    except metadata.PackageNotFoundError:  # such as `yaml`, which PyYAML installs
        owners = metadata.packages_distributions().get(library, ())
        return " ".join(sorted(map(metadata.version, owners)))
