"""Functions of all the values of a group, or of a window's frame."""

import math
from itertools import groupby
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

_Numbers = NDArray[np.float64]


def longest_run(ordered: list[Any]) -> int | None:
    """Where the first of the longest runs of equal values starts."""
    runs = (
        list(places) for _, places in groupby(range(len(ordered)), lambda at: _key(ordered[at]))
    )
    return max(runs, key=len)[0] if ordered else None


def by_rank(keys: list[Any], descending: bool) -> list[int]:
    """The places of the keys in their order. Of equal ones, the last comes first."""
    last_first = reversed(range(len(keys)))
    return sorted(last_first, key=lambda at: _key(keys[at]), reverse=descending)


def _key(value: Any) -> tuple[Any, ...]:
    """Sorts as Spark does: NULL first and NaN last, at any depth."""
    if isinstance(value, dict | list):
        return 1, tuple(map(_key, value.values() if isinstance(value, dict) else value))
    if value is None:
        return (0,)
    return (2,) if isinstance(value, float) and math.isnan(value) else (1, value)


@np.errstate(all="ignore")
def covariance(*arrays: pa.Array, fewer: int = 0) -> pa.Array:
    """That of one column with itself is its variance."""
    groups = _Groups(arrays[0])
    deviations = [groups.deviations(array) for array in arrays]
    products = groups.total(deviations[0] * deviations[-1])
    return pa.array(products / (groups.sizes - fewer), mask=groups.sizes <= fewer)


def sample_covariance(*arrays: pa.Array) -> pa.Array:
    return covariance(*arrays, fewer=1)


def skewness(arrays: pa.Array) -> pa.Array:
    return _standard_moment(arrays, 3, 0.0)


def kurtosis(arrays: pa.Array) -> pa.Array:
    return _standard_moment(arrays, 4, 3.0)


@np.errstate(all="ignore")
def _standard_moment(arrays: pa.Array, power: int, of_normal: float) -> pa.Array:
    groups = _Groups(arrays)
    deviations = groups.deviations(arrays)
    squares, scale = groups.total(deviations**2), groups.sizes ** (power / 2 - 1)
    moment = scale * groups.total(deviations**power) / squares ** (power / 2) - of_normal
    return pa.array(moment, mask=squares == 0)


class _Groups:
    """The rows of a column of arrays, whose elements are computed with all at once."""

    def __init__(self, arrays: pa.Array) -> None:
        self.sizes = arrays.value_lengths().fill_null(0).to_numpy()
        self._owners = np.repeat(np.arange(len(arrays)), self.sizes)

    def total(self, elements: _Numbers) -> _Numbers:
        return np.bincount(self._owners, elements, len(self.sizes)).astype(np.float64)

    def deviations(self, arrays: pa.Array) -> _Numbers:
        """Measured from each group's first value, so that equal values deviate by exactly 0."""
        elements = arrays.flatten().to_numpy(zero_copy_only=False)
        shifted: _Numbers = elements - elements[(np.cumsum(self.sizes) - self.sizes)[self._owners]]
        means: _Numbers = self.total(shifted) / self.sizes
        return shifted - means[self._owners]
