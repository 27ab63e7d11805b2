"""Comparing learners over many data sets by their ranks (Demsar 2006)."""

from typing import NamedTuple

import numpy as np
import scipy  # loads scipy.stats, which is slow, on first use

# Errors are ratios of small counts: anything closer than this is the same count.
_DECIMALS = 9


class Friedman(NamedTuple):
    statistic: float
    p_value: float


def ranks(errors: np.ndarray) -> np.ndarray:
    """Each learner's (column's) rank on each data set (row); 1 is best, and ties share."""
    return scipy.stats.rankdata(errors.round(_DECIMALS), axis=1)


def friedman(errors: np.ndarray) -> Friedman:
    """Friedman's chi-squared test that all learners rank alike, corrected for ties."""
    learners = errors.shape[1]
    centred = ranks(errors) - (learners + 1) / 2
    spread = (centred**2).sum()
    statistic = (learners - 1) * (centred.sum(axis=0) ** 2).sum() / spread if spread else 0.0
    return Friedman(float(statistic), float(scipy.stats.chi2.sf(statistic, learners - 1)))


def signed_rank_p(differences: np.ndarray) -> float:
    """Wilcoxon's two-sided test on one pair's differences."""
    differences = differences.round(_DECIMALS)
    differences = differences[differences != 0]
    return float(scipy.stats.wilcoxon(differences).pvalue) if len(differences) > 1 else 1.0
