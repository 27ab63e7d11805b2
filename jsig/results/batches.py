"""A result's figures in each batch or cohort, and pooled over them."""

import dataclasses
from typing import Any

import jax
import numpy as np
import pandas as pd

from jsig.numerics.batching import numpy_for
from jsig.numerics.pooling import IDENTITY, LOG, Pooled, pooled
from jsig.results.effects import Effects
from jsig.results.tally import tally


def parts_of(result: Any) -> dict[Any, Any]:
    """The result among the patients of each batch that was tested."""
    if not result._names.batches:
        raise ValueError("This result knows of no batches. Pass batch= to the verb.")
    is_tested = (np.asarray(result._tally.held_out.fold) >= 0).any(axis=0)
    each = enumerate(result._names.batches)
    members = {name: (np.asarray(result._rows.batch) == code) & is_tested for code, name in each}
    return {name: among(result, own) for name, own in members.items() if own.any()}


def among(result: Any, members: np.ndarray, repeat: int | None = None) -> Any:
    """For some rows. Those of one `repeat` are taken as a test set, whatever fits judged them."""
    held = jax.device_get(result._tally.held_out)
    scores, fold = held[0], np.where(members, held.fold, -1)
    if repeat is not None:
        scores, fold = (
            scores[repeat][None],
            as_one_test(result._rows, result._names, fold[repeat] >= 0),
        )
    data = dataclasses.replace(result._rows, weight=(fold >= 0).any(axis=0).astype(scores.dtype))
    # Patients that one fit judged are a test set, and all of them count in the interval.
    is_test_set = repeat is not None or len(np.unique(fold[fold >= 0])) == 1 == len(fold)
    return dataclasses.replace(
        result,
        _tally=tally(scores, fold, data, is_test_set=is_test_set),
        _names=dataclasses.replace(result._names, batches=(), has_cohorts=False),
        _horizon=None if repeat is None else result._horizon,  # a batch may not reach it
        _by_layers=None,
        clinical=result.clinical and among(result.clinical, members, repeat),
    )


def as_one_test(rows: Any, names: Any, is_tested: Any) -> Any:
    """The folds of a test set. Cohorts are folds, as only a fold's patients are ranked together."""
    fold = numpy_for(is_tested).where(is_tested, rows.batch if names.has_cohorts else 0, -1)
    return fold.astype(np.int32)[None]


def by_batch(result: Any) -> pd.DataFrame:
    rows = {
        name: {"patients": own.n_patients} | own._summary(lambda it: it.is_by_batch)
        for name, own in result._parts.items()
    }
    return pd.DataFrame(list(rows.values()), pd.Index(list(rows), name="batch"))


def pooled_figure(result: Any) -> Pooled | None:
    rows = [own._main for own in result._parts.values()]
    return pooled([(row.estimate, *row.interval) for row in rows], rows[0].metric.link)


def effects_by_cohort(result: Any) -> dict[str, tuple[dict[Any, Any], Pooled | None]]:
    """For the effect, the adjusted one and the calibration slope: each cohort's, and the pooled."""
    regression, found = result._effects.regression, {}
    each = {
        name: Effects(result, regression, own._figures._counts_in)
        for name, own in result._parts.items()
    }
    link = LOG if regression.is_ratio else IDENTITY
    kinds = {regression.name: ("alone", link), "adjusted": ("adjusted", link)}
    for key, (kind, scale) in (kinds | {"calibration_slope": ("slope", IDENTITY)}).items():
        effects = {name: getattr(own, kind) for name, own in each.items()}
        if all(effects.values()):
            found[key] = (
                effects,
                pooled([(e.estimate, *e.interval) for e in effects.values()], scale),
            )
    return found
