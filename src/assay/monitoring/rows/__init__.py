"""Reads a table's rows without the engine, to page through them, profile them and print them."""
