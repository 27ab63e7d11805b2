"""Batches and centres: holding each one out, and how closely they go with the label."""

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from jsig.core.data import TrainingSet
from jsig.core.plans import Folds, Plan

_SHUFFLES = 1999


class LeaveOneBatchOut(Plan, name="leave_one_batch_out"):
    """Hold out each batch or centre in turn: the error to expect at a centre that is new.

    It needs `batch=`. A patient with a row in the held-out batch has no row in the training set.
    """

    def split(self, data: TrainingSet, key: Array) -> Folds:
        if data.batch is None:
            raise ValueError("leave_one_batch_out needs the batch of each sample: pass batch=.")
        live, rows = data.weight > 0, jnp.arange(len(data.y))
        first_in_batch = ((data.batch[:, None] == data.batch) & live).argmax(axis=1)
        number = jnp.cumsum(live & (first_in_batch == rows)) - 1
        test = (number[first_in_batch] == rows[:, None]) & live
        patient = rows if data.groups is None else (data.groups[:, None] == data.groups).argmax(1)
        barred = jnp.zeros_like(test).at[:, patient].max(test)[:, patient]
        return Folds((live & ~barred)[None], test[None])


def association(batch: np.ndarray, label: np.ndarray) -> tuple[float, float]:
    """Cramer's V of two arrays of codes from 0, and the permutation p-value of its chi-square."""
    per_batch, per_label = np.bincount(batch), np.bincount(label)
    expected = np.outer(per_batch, per_label).ravel() / len(label)

    def chi_square(labels: np.ndarray) -> float:
        found = np.bincount(batch * len(per_label) + labels, minlength=len(expected))
        return ((found - expected) ** 2 / expected).sum()

    observed, rng = chi_square(label), np.random.default_rng(0)
    as_large = sum(chi_square(rng.permutation(label)) >= observed - 1e-9 for _ in range(_SHUFFLES))
    most = len(label) * max(min(len(per_batch), len(per_label)) - 1, 1)
    return float(np.sqrt(observed / most)), float((as_large + 1) / (_SHUFFLES + 1))
