"""Seeded counters with known truth, shared by these tests."""

import numpy as np

POINTS = (100, 200, 300)


def noisy(curve, spread, seed=0):
    rng = np.random.default_rng(seed)
    return lambda x: curve(x) * np.exp(rng.normal(0, spread))


def bent(bend):
    """A curve over POINTS whose cost per unit is this much higher below 200 than above."""
    return lambda x: 7e6 + 5e4 * (x + bend * min(x, 200))


def untouchable():
    """Rounds that must not be read."""
    raise AssertionError("a round was taken")
    yield
