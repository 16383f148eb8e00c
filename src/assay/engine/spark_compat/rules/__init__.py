"""One family of rules a file. Each rule turns a call into built-ins that give Spark's answer."""
