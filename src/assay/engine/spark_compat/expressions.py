"""Rewrites one expression, operands first, so that each rule sees its operands' types."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from pyspark.sql.connect import proto
from pyspark.sql.connect.types import proto_schema_to_pyspark_data_type
from pyspark.sql.types import DataType, DecimalType, StructType

from assay.engine.spark_compat import types as t
from assay.engine.spark_compat.analysis import shapes
from assay.engine.spark_compat.call import Call, Mode
from assay.engine.spark_compat.lambdas import Lambda
from assay.engine.spark_compat.operands import Beforehand
from assay.engine.spark_compat.probes import Probes
from assay.engine.spark_compat.raised_errors import in_sparks_order
from assay.engine.spark_compat.rules import catalog, random_values
from assay.engine.spark_compat.rules.aggregates import window_specs
from assay.engine.spark_compat.rules.casts import cast, try_cast
from assay.engine.spark_compat.slow_path import as_varying
from assay.engine.spark_compat.type_scope import TypeScope, attribute_type
from assay.engine.spark_compat.udfs.calls import users_call
from assay.engine.spark_compat.value import Value, constant, lit, literal_type, sail_cast
from assay.errors import CodeError
from assay.logical import build, tree
from assay.logical.functions import DRAWN, function_name, is_aggregate
from assay.logical.tree import Expression


@dataclass(frozen=True)
class Expressions:
    scope: TypeScope
    mode: Mode
    probes: Probes
    beforehand: Beforehand | None = None
    variables: Mapping[str, Value] = field(default_factory=dict)
    among_keys: bool = False
    """Sail must recognize these, as the keys of a join or a window. None may be volatile."""

    def rewrite(self, expr: Expression) -> Value:
        try:
            return self._rewrite(expr)
        except CodeError as error:
            error.place = error.place or tree.place_of(expr)
            raise

    def _rewrite(self, expr: Expression) -> Value:
        match tree.kind(expr):
            case "literal":
                return self._literal(expr)
            case "unresolved_attribute":
                return Value(expr, lambda: attribute_type(expr, self.scope))
            case "unresolved_named_lambda_variable":
                return self._variable(*expr.unresolved_named_lambda_variable.name_parts)
            case "unresolved_function" | "call_function":
                return self._call(expr)
            case "cast":
                return self._cast(expr.cast)
            case "window" if expr.window.window_function.HasField("unresolved_function"):
                return replace(self, among_keys=True)._call(
                    expr.window.window_function, expr.window
                )
            case "window":
                return replace(self, among_keys=True)._rebuilt(expr)
            case "unresolved_extract_value" | "update_fields":
                return self._member(expr)
            case "common_inline_user_defined_function":
                return self._users_function(expr)
        return self._rebuilt(expr)

    def _literal(self, expr: Expression) -> Value:
        data_type = literal_type(expr.literal)
        if isinstance(data_type, DecimalType) and expr.literal.HasField("decimal"):
            expr = tree.copy(expr)
            expr.literal.decimal.precision = data_type.precision
            expr.literal.decimal.scale = data_type.scale
        elif data_type is not None and data_type != t.NULL and expr.literal.HasField("null"):
            return constant(None, data_type)
        return Value(expr, data_type or (lambda: self.probes.type_of(expr, [])))

    def _variable(self, name: str, *fields: str) -> Value:
        if (found := self.variables.get(name.lower())) is None:
            raise CodeError(f"`{name}` is used outside its lambda.")
        for it in fields:
            found = catalog.apply(Call("[]", [found, lit(it)], self.mode, self.probes.type_of))
        return found

    def _argument(self, expr: Expression) -> Value:
        def body(bound: Mapping[str, Value]) -> Value:
            inside = replace(self, variables={**self.variables, **bound})
            return inside.rewrite(expr.lambda_function.function)

        return Lambda(expr, body) if expr.HasField("lambda_function") else self.rewrite(expr)

    def _member(self, expr: Expression) -> Value:
        """Reads a member of an array, a map or a struct, or changes one of a struct."""
        name, parts = "[]", list(map(self.rewrite, tree.expressions(expr)))
        if expr.HasField("update_fields"):
            name = "with_field" if len(parts) == 2 else "drop_field"
            parts.insert(1, lit(expr.update_fields.field_name))
        return catalog.apply(Call(name, parts, self.mode, self.probes.type_of))

    def _call(self, expr: Expression, window: Expression.Window | None = None) -> Value:
        body = tree.body(expr)
        name = body.function_name.lower()
        args = list(map(self._argument, catalog.arguments(name, body.arguments)))
        distinct = expr.unresolved_function.is_distinct
        joins = self.scope.joins
        call = Call(
            name, args, self.mode, self.probes.type_of, distinct, None, self.beforehand, joins
        )
        if window is not None:
            keys = [*window.partition_spec, *(order.child for order in window.order_spec)]
            call = window_specs.over(call, window, list(map(self.rewrite, keys)))
        if name in random_values.SEED_POSITIONS:
            made = random_values.drawn(call, self.scope, catalog.apply)
        else:
            made = in_sparks_order(call, catalog.apply, among_keys=self.among_keys)
        if made.is_literal and t.is_integral(made.type):  # only a written one counts by its digits
            made = sail_cast(made, made.type)
        if name in DRAWN and args:  # or a sort by it would be left out, as by a constant
            made = as_varying(made)
        made.volatile |= name in DRAWN
        if place := tree.place_of(expr):  # for the errors that Sail reports
            tree.set_place(made.expr, place)
        return made

    def _cast(self, node: Expression.Cast) -> Value:
        if node.HasField("type"):
            to = t.plain(proto_schema_to_pyspark_data_type(node.type))
        else:
            to = t.plain(self.probes.type_named(node.type_str))
        if node.eval_mode != node.EVAL_MODE_TRY and (by_field := _cast_by_field(node.expr, to)):
            return self.rewrite(by_field)
        value = self.rewrite(node.expr)
        if node.eval_mode == node.EVAL_MODE_TRY:
            made = try_cast(value, to, self.mode)
        else:
            made = cast(value, to, self.mode)
        return sail_cast(value, to) if made is value else made

    def _rebuilt(self, expr: Expression) -> Value:
        """An expression that no rule concerns, around its rewritten parts."""
        parts = [self.rewrite(part) for part in tree.expressions(expr)]
        made = _around(expr, parts)
        if tree.kind(expr) in ("alias", "sort_order"):
            return Value(made, lambda: parts[0].type, parts)
        return Value(made, lambda: self.probes.type_of(made, parts), parts)

    def _users_function(self, expr: Expression) -> Value:
        call = expr.common_inline_user_defined_function
        args = [self.rewrite(_passed(it)) for it in call.arguments]
        may_be_constant = not self.among_keys or all(it.is_constant for it in args)
        if args and is_aggregate(expr):
            may_be_constant = False
            if self.beforehand and not self.among_keys:
                args = list(map(self.beforehand.operand_for, args))
        data_type = self._declared(call.python_udf.output_type)
        made = users_call(call, args, data_type, may_be_constant=may_be_constant)
        is_result = self.beforehand and self.beforehand.is_aggregate and is_aggregate(expr)
        return self.beforehand.result_for(made) if self.beforehand and is_result else made

    def _declared(self, declared: proto.DataType) -> DataType:
        if declared.HasField("unparsed"):
            return self.probes.type_named(declared.unparsed.data_type_string)
        return proto_schema_to_pyspark_data_type(declared)


def _cast_by_field(struct: Expression, to: DataType) -> Expression | None:
    """For a struct that is made on the spot. Sail is slow to plan one that is taken apart again."""
    members = struct.unresolved_function.arguments
    if function_name(struct) != "struct" or not isinstance(to, StructType):
        return None
    if len(members) != len(to):
        return None
    pairs = zip(map(shapes.unaliased, members), to, strict=True)
    return build.struct((it.name, build.cast(member, it.dataType)) for member, it in pairs)


def _passed(argument: Expression) -> Expression:
    named = argument.named_argument_expression
    return named.value if named.key else argument


def _around(expr: Expression, parts: Sequence[Value]) -> Expression:
    made = tree.copy(expr)
    for slot, part in zip(tree.expressions(made), parts, strict=True):
        slot.CopyFrom(part.expr)
    return made
