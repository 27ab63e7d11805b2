"""A result's figures in each batch or cohort."""

import dataclasses
from typing import Any

import jax
import numpy as np
import pandas as pd

from jsig.results.tally import tally


def by_batch(result: Any) -> pd.DataFrame:
    if not result._names.batches:
        raise ValueError("This result knows of no batches. Pass batch= to the verb.")
    fold, batch = np.asarray(result._tally.held_out.fold), np.asarray(result._rows.batch)
    rows = {}
    for code, name in enumerate(result._names.batches):
        if (members := (batch == code) & (fold >= 0).any(axis=0)).any():
            own = _among(result, members)
            rows[name] = {"patients": own.n_patients} | own._summary(lambda it: it.is_by_batch)
    return pd.DataFrame(list(rows.values()), pd.Index(list(rows), name="batch"))


def _among(result: Any, members: np.ndarray) -> Any:
    held = jax.device_get(result._tally.held_out)
    scores = held[0]
    data = dataclasses.replace(result._rows, weight=members.astype(scores.dtype))
    fold: Any = np.where(members, held.fold, -1)
    # Patients that one fit judged are a test set, and all of them count in the interval.
    is_test_set = len(np.unique(fold[:, members])) == 1 == len(fold)
    return dataclasses.replace(
        result,
        _tally=tally(scores, fold, data, is_test_set=is_test_set),
        clinical=result.clinical and _among(result.clinical, members),
    )
