"""VARIANT values: their bytes, and how they are made, printed and cast."""
