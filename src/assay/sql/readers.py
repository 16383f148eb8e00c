"""Table functions, and files named as format.`path`."""

from collections.abc import Callable
from dataclasses import dataclass

from sqlglot import exp

from assay.errors import nearest
from assay.logical import build
from assay.logical.functions import GENERATORS
from assay.logical.tree import Expression, Relation
from assay.sql import shapes
from assay.sql.dialect import nodes
from assay.sql.expressions import Lowering
from assay.sql.scope import Context, Parts, Scope, one_row

_SPARK_FORMATS = {
    name.lower(): name
    for name in ("avro", "binaryFile", "csv", "delta", "json", "orc", "parquet", "text", "xml")
}


@dataclass(frozen=True)
class _Arguments:
    call: exp.Expr
    context: Context

    def text(self, node: exp.Expr) -> str:
        return Lowering(Scope(self.context)).text(node)

    def positional(self, fewest: int, most: int, *, named: bool = False) -> list[exp.Expr]:
        given = [node for node in self.call.expressions if not isinstance(node, nodes.Named)]
        if not fewest <= len(given) <= most or (not named and given != self.call.expressions):
            function = self.call.args["function"].lower()
            hint = f"Write it as {function}({_FUNCTIONS[function][1]})."
            raise self.context.wrong(f"`{function}` cannot take these arguments.", self.call, hint)
        return given

    def named(self) -> dict[str, str]:
        given = [node for node in self.call.expressions if isinstance(node, nodes.Named)]
        return {node.args["key"]: self.text(node.this) for node in given}


def files_by_name(parts: Parts) -> Relation | None:
    """Any format may stand before an absolute path. A name with a slash may be a table's."""
    if len(parts) != 2 or "/" not in parts[1]:
        return None
    form, path = parts[0].lower(), parts[1]
    if form not in _SPARK_FORMATS and not path.startswith("/") and ":/" not in path:
        return None
    return _data_source(_SPARK_FORMATS.get(form, form), [path], {})


def table_function(call: exp.Expr, context: Context) -> Relation:
    function = call.args["function"].lower()
    if function in GENERATORS:
        rows = one_row()
        return context.attach(build.select(rows, [generator(call, Scope(context, rows))]))
    if function not in _FUNCTIONS:
        hint = nearest(function, [*_FUNCTIONS, *GENERATORS])
        raise context.refusal(f"The table function `{function}`", call, hint)
    return _FUNCTIONS[function][0](_Arguments(call, context))


def generator(call: exp.Expr, scope: Scope) -> Expression:
    made = Lowering(scope)(call)
    made.unresolved_function.function_name = shapes.function(made).lower()
    return made


def _data_source(form: str, paths: list[str], options: dict[str, str]) -> Relation:
    made = Relation()
    source = made.read.data_source
    source.format = form
    source.paths.extend(paths)
    for key, value in options.items():
        if key.lower() == "schema":
            source.schema = value
        else:
            source.options[key] = value
    return made


def _read_files(arguments: _Arguments) -> Relation:
    options = arguments.named()
    paths = [options.pop("path")] if "path" in options else []
    given = arguments.positional(1 - len(paths), 1 - len(paths), named=True)
    return _data_source("read_files", [*paths, *map(arguments.text, given)], options)


def _cloud_files(arguments: _Arguments) -> Relation:
    path, *rest = arguments.positional(1, 3)
    form = rest.pop(0) if rest and rest[0].args.get("function") != "map" else None
    texts = [arguments.text(node) for pairs in rest for node in pairs.expressions]
    if len(texts) % 2 or any(pairs.args.get("function") != "map" for pairs in rest):
        message = "The options of `cloud_files` are written map('key', 'value', ...)."
        raise arguments.context.wrong(message, arguments.call)
    options = dict(zip(texts[::2], texts[1::2], strict=True))
    if form is not None:
        options["cloudFiles.format"] = arguments.text(form)
    stated = "cloudfiles.format" in map(str.lower, options)
    if not stated and not any(key.lower().endswith("infercolumntypes") for key in options):
        options["inferColumnTypes"] = "false"  # `read_files` detects the format, but infers types
    made = _data_source("cloudFiles" if stated else "read_files", [arguments.text(path)], options)
    made.read.is_streaming = True
    return made


def _read_kafka(arguments: _Arguments) -> Relation:
    arguments.positional(0, 0, named=True)
    options = {
        "kafka.bootstrap.servers" if key.lower() == "bootstrapservers" else key: value
        for key, value in arguments.named().items()
    }
    return _data_source("kafka", [], options)


def _range(arguments: _Arguments) -> Relation:
    texts = [arguments.text(node) for node in arguments.positional(1, 4)]
    if not all(text.removeprefix("-").isdecimal() for text in texts) or texts[2:3] == ["0"]:
        message = "`range` takes whole numbers, and a step other than 0."
        raise arguments.context.wrong(message, arguments.call)
    numbers = [0] * (len(texts) == 1) + [*map(int, texts), 1]
    made = Relation()
    made.range.start, made.range.end, made.range.step = numbers[:3]
    return made


def _record(fewest: int, most: int) -> Callable[[_Arguments], Relation]:
    """A function over Assay's own records, which the planner answers."""

    def lower(arguments: _Arguments) -> Relation:
        made = Relation()
        function = made.unresolved_table_valued_function
        function.function_name = arguments.call.args["function"].lower()
        for node in arguments.positional(fewest, most):
            function.arguments.append(build.literal(_table_name(node, arguments)))
        return made

    return lower


def _table_name(node: exp.Expr, arguments: _Arguments) -> str:
    if node.args.get("function") == "table" and len(node.expressions) == 1:
        node = node.expressions[0]
    if not isinstance(node, nodes.Name):
        return arguments.text(node)
    return ".".join(p if p.isidentifier() else build.quote(p) for p in node.args["parts"])


_FUNCTIONS: dict[str, tuple[Callable[[_Arguments], Relation], str]] = {
    "read_files": (_read_files, "'path', format => 'json'"),
    "cloud_files": (_cloud_files, "'path', 'json', map('key', 'value')"),
    "read_kafka": (_read_kafka, "bootstrapServers => 'host:9092', subscribe => 'topic'"),
    "range": (_range, "start, end, step"),
    "quarantine": (_record(1, 1), "table_name"),
    "ledger": (_record(0, 1), ""),
    "rule_results": (_record(0, 1), ""),
    "event_log": (_record(0, 1), "TABLE(table_name)"),
}
