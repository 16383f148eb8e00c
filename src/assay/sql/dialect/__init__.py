"""Our dialect of sqlglot's Databricks parser.

sqlglot reads the clauses of a query. Words, operands and table references are read here, because
sqlglot normalises them for translation, and two calls that differ in Spark would become one.
"""
