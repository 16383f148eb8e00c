"""Every member of a library that Assay replaces or overrides, with the reason.

Each library has a file. The code that takes a member's place stays with its feature.
`tests/patches` fails when one of these members changes, or when other code patches a library.
"""
