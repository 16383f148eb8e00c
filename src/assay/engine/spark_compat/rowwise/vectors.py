"""Norms of vectors. Like Spark, these sum in single precision, eight at a time."""

import math
from typing import Any

import numpy as np

Vector = list[float | None]

_LEAST = 2.0**-126  # the least normal float. A smaller norm counts as zero


def vector_norm(vector: Vector, degree: float) -> float | None:
    if degree not in (1, 2, math.inf):
        raise ValueError(f"[INVALID_VECTOR_NORM_DEGREE] {degree} is not 1, 2 or infinity.")
    if None in vector:
        return None
    sizes = np.abs(np.array(vector, np.float32))
    with np.errstate(all="ignore"):
        if degree == math.inf:
            return float(sizes.max(initial=0))
        return float(_sum(sizes) if degree == 1 else np.sqrt(_sum(sizes * sizes)))


def vector_normalize(vector: Vector, degree: float) -> list[float] | None:
    norm = vector_norm(vector, degree)
    if vector and (norm is None or norm < _LEAST):
        return None
    with np.errstate(all="ignore"):
        return list(map(float, np.array(vector, np.float32) / np.float32(norm)))


def _sum(terms: Any) -> Any:
    whole = len(terms) // 8 * 8
    eights = terms[:whole].reshape(-1, 8).cumsum(axis=1)[:, -1]
    return np.concatenate([np.zeros(1, np.float32), eights, terms[whole:]]).cumsum()[-1]
