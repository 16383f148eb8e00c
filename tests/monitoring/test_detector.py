"""The statistics, on sums that are drawn directly."""

import numpy as np
import pyarrow as pa
import pytest

from assay.monitoring.charts.detector import Detector
from assay.monitoring.charts.limits import widened
from assay.monitoring.charts.records import Subject

SUBJECT = Subject(time="t", key=("k",), rules=("rule",), columns=("x",))
KEYS, WIDTH, A_DAY = 60, 900, 96


def signals_over(periods, *, rate=lambda t: 0.0001, level=lambda t: 4, rows=lambda t: 150):
    """For each signal, the periods in which it stood, and its last state."""
    chance = np.random.default_rng(0)
    keys = pa.chunked_array([[str(key) for key in range(KEYS)]])
    detector, active = Detector.blank(SUBJECT, WIDTH).with_keys(keys), {}
    for period in range(periods):
        count = np.broadcast_to(rows(period), KEYS).astype(int)
        mean = level(period) + 0.3 * chance.normal(size=KEYS) / np.sqrt(np.maximum(count, 1))
        broken = chance.binomial(count, rate(period))
        sums = [count, broken, count, count * mean, count * (mean**2 + 0.09)]
        named = zip(SUBJECT.sums(), sums, strict=True)
        detector = detector.after(
            period * WIDTH, {n: np.append(s.sum(), s) * 1.0 for n, s in named}
        )
        for signal in detector.signals():
            earlier, _ = active.get((signal.kind, signal.key), ([], None))
            active[signal.kind, signal.key] = [*earlier, period], signal
    return active


def one_key(usual, other, start, end=10**9):
    return lambda t: np.where((np.arange(KEYS) == 3) & (start <= t < end), other, usual)


def test_a_rare_violation_that_becomes_common_is_dated_and_ends_with_its_cause():
    found = signals_over(140, rate=one_key(0.0001, 0.04, 50, 120))
    assert list(found) == [("rate", "3")]
    periods, signal = found["rate", "3"]
    assert periods[0] <= 53
    assert 119 <= periods[-1] <= 122
    assert signal.since.timestamp() == 50 * WIDTH
    assert signal.baseline < 0.001, "70 periods of the fault are not in the baseline"


def test_a_change_of_units_is_a_signal_for_as_long_as_it_lasts():
    found = signals_over(250, level=one_key(4, 4 / 25.4, 20))
    assert list(found) == [("level", "3")]
    periods, signal = found["level", "3"]
    assert periods == list(range(20, 250))
    assert (signal.baseline, signal.value) == pytest.approx((4, 0.157), abs=0.08)


def test_a_key_that_falls_silent():
    found = signals_over(40, rows=one_key(150, 0, 30, 35))
    assert {key: periods for key, (periods, _) in found.items()} == {
        ("volume", "3"): [30, 31, 32, 33, 34]
    }


def test_a_daily_cycle_is_no_signal():
    def wave(t):
        return np.sin(2 * np.pi * t / A_DAY)

    assert not signals_over(
        2 * A_DAY,
        rate=lambda t: 0.02 + 0.015 * wave(t),
        level=lambda t: 60 + 10 * wave(t),
        rows=lambda t: 150 + 100 * wave(t),
    )


def test_overdispersed_rates_are_no_signal():
    chance = np.random.default_rng(1)
    assert not signals_over(A_DAY, rate=lambda t: chance.beta(4, 76, KEYS), rows=lambda t: 20_000)


def test_a_fleet_that_works_shifts_is_one_signal_on_its_first_day_and_none_later():
    found = signals_over(3 * A_DAY, level=lambda t: 9 if 32 <= t % A_DAY < 64 else 4)
    assert list(found) == [("level", None)]
    periods, signal = found["level", None]
    assert (periods, signal.keys) == (list(range(32, 64)), KEYS)


def test_limits_from_few_periods_are_students():
    # The two-sided 0.1% points of t with 10 and 30 degrees of freedom.
    assert widened(3.2905, np.array([11, 31])) == pytest.approx([4.587, 3.646], rel=0.01)
