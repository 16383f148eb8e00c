"""The one setting of protobuf that Assay changes."""

from importlib import import_module


def allow_deep_messages() -> None:
    """It would parse only 100 levels, and its `append`, `extend` and constructors all parse."""
    import_module("google._upb._message").SetAllowOversizeProtos(True)
