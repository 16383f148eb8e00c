"""Scalar, EXISTS and IN subqueries."""

from pyspark.sql.connect import proto
from sqlglot import exp

from assay.logical.tree import Expression
from assay.sql.scope import Context


def lower(node: exp.Expr, values: list[Expression], context: Context) -> Expression:
    """`values` are what IN looks for. The context is the subquery's own."""
    made = Expression()
    subquery = made.subquery_expression
    subquery.subquery_type = getattr(proto.SubqueryExpression, f"SUBQUERY_TYPE_{node.args['use']}")
    subquery.plan_id = context.register(context.lower_query(node.this, context))
    subquery.in_subquery_values.extend(values)
    return made
