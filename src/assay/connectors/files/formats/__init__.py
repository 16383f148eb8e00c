"""The file formats, each in a folder. `registry.py` lists them."""
