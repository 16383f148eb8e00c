"""Tells the types that the user declared from those that were inferred."""

from dataclasses import replace

from assay.connectors.files.options.read_options import Options, ValueOptions

Path = tuple[str, ...]
"""A column and the steps into it, as in a hint: fields, `element`, `key` and `value`."""


def is_declared(options: Options, path: Path) -> bool:
    if options.schema is not None:  # any other column stems from a folder
        return path[0] in options.schema.names
    form = options.format.name_key
    steps = tuple(map(form, path))
    return any(steps[: len(hint)] == tuple(map(form, hint)) for hint in options.hints)


def spelling_at(options: Options, path: Path) -> ValueOptions:
    """A declared type says how to parse text. An inferred one must give the value back."""
    return options.values if is_declared(options, path) else exactly(options)


def exactly(options: Options) -> ValueOptions:
    return replace(options.values, exact=True)
