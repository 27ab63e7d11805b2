"""The largest tail of an r-concave distribution with a given mean (Shah and Samworth 2013)."""

import functools

import numpy as np

SHARES = np.geomspace(1e-5, 0.5, 40)
_BISECTIONS = 32


def largest_tails(mean: float, steps: int, power: int) -> np.ndarray:
    """P(X >= t) for t = 0 to `steps`, over all (-1 / `power`)-concave X on 0 to `steps`.

    The worst has masses in proportion to (a + i) ** -power up to some k, and at k + 1 whatever
    gives the mean.
    """
    values = np.arange(steps + 1)
    ends = np.arange(min(int(2 * mean) + 1, steps - 1), steps + 1)[:, None]

    def masses(log_a: np.ndarray, last: np.ndarray) -> np.ndarray:
        base = 1 / (1 + values * np.exp(-log_a)) ** 2
        return (base * base if power == 4 else base) * (values <= last)

    low, high = np.full(ends.shape, -14.0), np.full(ends.shape, 14.0)
    for _ in range(_BISECTIONS):
        own = masses(middle := (low + high) / 2, ends)
        is_above = (own @ (values - mean) > 0)[:, None]
        low, high = np.where(is_above, low, middle), np.where(is_above, middle, high)
    shares = np.linspace(0, 1, 5)[:, None, None]
    own = masses(shares * low[:-1] + (1 - shares) * low[1:], ends[:-1])
    own *= (ends[:-1] + 1 - mean) / (own * (ends[:-1] + 1 - values)).sum(axis=-1, keepdims=True)
    tails = np.where(values <= ends[:-1] + 1, 1 - own.cumsum(axis=-1) + own, 0).max(axis=(0, 1))
    # Up to twice the mean the theorem says nothing.
    return np.where(values > np.ceil(2 * mean) + 1, tails, 1)


@functools.cache
def chance_of_selection(pairs: int) -> np.ndarray:
    """Bounds the chance that a useless feature is picked in t or more of 2 `pairs` halves.

    A row for each of `SHARES`, the share of all features that a half picks, and a column for each
    t.
    """
    together = (np.arange(2 * pairs + 1) - pairs).clip(0)
    return np.array(
        [
            np.minimum(
                largest_tails(share * 2 * pairs, 2 * pairs, 4),
                largest_tails(share**2 * pairs, pairs, 2)[together],
            )
            for share in SHARES
        ]
    )
