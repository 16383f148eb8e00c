"""How far from its baseline a point must lie, when many series are tested at once."""

from statistics import NormalDist

import numpy as np

from assay.monitoring.charts.points import Numbers

FALSE_SIGNALS_A_DAY = 0.05
_LEAST_SIGMAS = 4.5


def sigmas_for(tests_a_day: float) -> float:
    """Bonferroni's bound: all of a day's tests share one allowance of false signals."""
    return max(_LEAST_SIGMAS, -NormalDist().inv_cdf(FALSE_SIGNALS_A_DAY / 2 / max(tests_a_day, 1)))


def widened(sigmas: float, periods: Numbers) -> Numbers:
    """Student's t for the same tail, as a spread from few periods may be too small by chance."""
    freedom = np.maximum(periods - 1, 4)
    student: Numbers = np.sqrt(freedom * np.expm1(sigmas**2 * (freedom - 1.5) / (freedom - 1) ** 2))
    return student
