from lake.fixtures import stocked

__all__ = ["stocked"]
