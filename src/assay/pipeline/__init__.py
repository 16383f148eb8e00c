"""Turns a project's code into a Pipeline, and resolves its queries. Declaring runs nothing."""
