"""Lowers one item of FROM, apart from joins: a table, a function, VALUES or a subquery."""

from dataclasses import replace

from sqlglot import exp

from assay.logical import build, tree
from assay.logical.names import parse_name
from assay.logical.tree import Relation
from assay.sql import readers
from assay.sql.dialect import nodes
from assay.sql.expressions import Lowering
from assay.sql.scope import Context, Parts, Scope, folded, one_row, parts_of


def lower_table(node: exp.Expr, context: Context) -> Scope:
    if isinstance(node, nodes.Name):
        return _named(node.args["parts"], node, context)
    if isinstance(node, nodes.Rows):
        return Scope(context, _values(node, context))
    if not isinstance(node, nodes.Call):
        return Scope(context, context.lower_query(node, context))
    if node.args["function"].lower() == "identifier" and len(node.expressions) == 1:
        return _named(parse_name(Lowering(Scope(context)).text(node.expressions[0])), node, context)
    return Scope(context, context.placed(readers.table_function(node, context), node))


def _named(parts: Parts, node: exp.Expr, context: Context) -> Scope:
    label = parts[-1].lower()
    if len(parts) == 1 and label in context.views:
        return Scope(context, build.named(context.views[label](), parts[0]), (label,))
    if files := readers.files_by_name(parts):
        return Scope(context, context.placed(files, node))
    made = Relation()
    made.read.named_table.unparsed_identifier = ".".join(map(build.quote, parts))
    long_names = {folded(parts[start:]): label for start in range(len(parts))}
    return Scope(context, context.placed(made, node), (label,), long_names)


def _values(node: exp.Expr, context: Context) -> Relation:
    lower, selects, widths = Lowering(Scope(context)), [], set()
    for row in node.expressions:
        cells = row.expressions if isinstance(row, exp.Tuple) else [row]
        widths.add(len(cells))
        values = [build.alias(lower(cell), f"col{n}") for n, cell in enumerate(cells, 1)]
        selects.append(build.select(one_row(), values))
    if len(widths) > 1:
        raise context.wrong("The rows of VALUES differ in length.", node)
    return build.union(selects)


def renamed(relation: Relation, names: Parts) -> Relation:
    return build.renamed(relation, names) if names else relation


def labelled(scope: Scope, label: str, columns: Parts = ()) -> Scope:
    if not label:
        return scope
    return Scope(scope.context, build.named(renamed(scope.rows, columns), label), (label.lower(),))


def with_suffixes(scope: Scope, source: exp.Expr) -> Scope:
    """Apply STREAM, reader options, the alias and a watermark."""
    context, options = scope.context, source.args.get("options")
    if source.args.get("streaming") or options:
        relation = tree.copy(scope.rows)
        read = _read_in(relation, source, context).read
        read.is_streaming = read.is_streaming or bool(source.args.get("streaming"))
        reader = read.named_table if read.HasField("named_table") else read.data_source
        reader.options.update(options or {})
        scope = replace(scope, relation=relation)
    scope = labelled(scope, source.args.get("label", ""), source.args.get("columns", ()))
    return _watermarked(scope, source) if source.args.get("watermark") else scope


def _read_in(relation: Relation, source: exp.Expr, context: Context) -> Relation:
    while tree.kind(relation) in ("subquery_alias", "with_watermark"):
        relation = tree.body(relation).input
    if tree.kind(relation) != "read":
        what = "STREAM" if source.args.get("streaming") else "A version or an option"
        hint = "Put it on the table or the files that the query reads."
        raise context.refusal(f"{what} on a query", source, hint)
    return relation


def _watermarked(scope: Scope, source: exp.Expr) -> Scope:
    column, delay = source.args["watermark"]
    value, rows = Lowering(scope)(column), scope.rows
    if value.HasField("alias"):
        name = value.alias.name[0]
        rows = build.with_columns(rows, {name: value.alias.expr})
        rows = build.named(rows, scope.labels[0]) if len(scope.labels) == 1 else rows
    elif parts := parts_of(value):
        name = ".".join(parts[bool(scope.split(parts)[0]) :])
    else:
        raise scope.context.wrong("A watermark's expression needs a name: add AS name.", source)
    made = build.above("with_watermark", rows)
    made.with_watermark.event_time = name
    made.with_watermark.delay_threshold = delay
    return replace(scope, relation=scope.context.placed(made, source))
