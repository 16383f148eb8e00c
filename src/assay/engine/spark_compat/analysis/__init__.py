"""Does what Spark's analyzer does with names, subqueries and sorts, before the rules see a plan.

What comes out names each column by one unique name. It has no plan ids, qualifiers, subqueries,
pivots or grouping sets, and no step relies on the order of its input: Sail gets all of these wrong
in places.
"""
