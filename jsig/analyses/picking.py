"""Picking among learners inside every fold, so that the figure of the pick is honest.

Each learner runs on inner folds through the program that has just validated it, and nothing more
is compiled. An outer fold then takes the held-out predictions of the learner that it picked.
"""

from __future__ import annotations

import dataclasses
import itertools
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from operator import itemgetter
from typing import Any, NamedTuple

import jax
import numpy as np

from jsig.core.data import TrainingSet
from jsig.core.plans import Folds, KFold, LeaveOneBatchOut
from jsig.engine import outer
from jsig.engine.deferred import Deferred
from jsig.numerics.keys import side_key
from jsig.outcomes.outcome import Tally
from jsig.results.cross_validation import CrossValidation
from jsig.results.effects import Permuted
from jsig.results.tally import tally
from jsig.verbs.cross_validation import tallies
from jsig.verbs.experiment import Experiment
from jsig.verbs.inputs.checks import report

# From results that share their splits, the position of the one to keep.
Rule = Callable[[Sequence[CrossValidation]], int]

# Further repeats would hardly move the figure, beside the width of its interval.
_ENOUGH_FOLDS = 30
_INNER = KFold(5)
_FEWEST_TO_PAIR, _MOST_TO_PAIR = 6, 11
_SIDE = 2**28
# On the variance. A learner that is lucky in a cohort is picked by most of its folds.
_WIDER = 1.5


class _Inner(NamedTuple):
    """One outer fold's inner cross-validation."""

    fits: np.ndarray  # their positions among all the inner fits
    folds: Folds


def picked_in_folds(
    results: Sequence[CrossValidation],
    experiments: Iterable[Experiment],
    rule: Rule,
    needs_probabilities: bool,
) -> CrossValidation:
    """The result of applying `rule` in each training set.

    `experiments`, with their variants, gave the `results`.
    """
    is_real = np.asarray(results[0]._folds.test).any(axis=-1)
    repeats = min(int((is_real.sum(axis=1).cumsum() < _ENOUGH_FOLDS).sum()) + 1, len(is_real))
    inner: list[list[CrossValidation]] = []
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # all has been said
        for experiment in experiments:
            own = results[len(inner) : len(inner) + 1 + len(experiment.variants)]
            inner += _inner_results(own, experiment, repeats, needs_probabilities)
    picks = np.zeros(is_real[:repeats].shape, int)
    picks[is_real[:repeats]] = [rule(rivals) for rivals in zip(*inner, strict=True)]
    return _combined(results, picks, results[rule(results)])


def _inner_results(
    results: Sequence[CrossValidation],
    experiment: Experiment,
    repeats: int,
    needs_probabilities: bool,
) -> list[list[CrossValidation]]:
    """For each variant, its result within each outer fold."""
    data = experiment.cohort.data
    learners = experiment.learners_to_validate(needs_probabilities=needs_probabilities)
    everything, each = _inner_folds(results[0], experiment, repeats)
    _, features = experiment.learn_features(np.asarray(everything.train[:, 0]))
    runs = outer.run_on_host(learners, data, everything, experiment.key, features)
    return [list(_within(*own, each, data)) for own in zip(results, runs, strict=True)]


def _within(
    result: CrossValidation, run: outer.OuterRun, each: list[_Inner], data: TrainingSet
) -> Iterator[CrossValidation]:
    report(run.problems)
    for fits, folds in each:
        own = jax.tree.map(itemgetter(fits), run.fits)
        counts, plain = tallies(own, folds, data)
        found = {"_tally": counts, "_calibrated": plain, "_reference": own.training_scores}
        inner = dataclasses.replace(result, _folds=folds, _calibrate=None, _by_layers=None, **found)
        try:
            _ = inner._horizon and inner.horizon
        except ValueError:  # these patients' follow-up does not reach it
            inner = dataclasses.replace(inner, _horizon=None)
        yield inner


def _inner_folds(
    result: CrossValidation, experiment: Experiment, repeats: int
) -> tuple[Folds, list[_Inner]]:
    """All the inner fits, each as a repeat of its own, and those of each outer fold."""
    fits: list[tuple[Any, Any]] = []
    each = []
    fewest = {KFold: _FEWEST_TO_PAIR, LeaveOneBatchOut: 3}.get(type(result.plan), np.inf)

    def enter(positions: list[int], outer_train: np.ndarray) -> None:
        train, test = map(np.array, zip(*(fits[at] for at in positions), strict=True))
        each.append(_Inner(np.array(positions), _as_folds(train, test & (outer_train > 0), axis=0)))

    for trains, tests in zip(*(np.asarray(part)[:repeats] for part in result._folds), strict=True):
        real = np.flatnonzero(tests.any(axis=1))
        if fewest <= len(real) <= _MOST_TO_PAIR:
            # The other outer folds are the inner ones, so a fit without two of them serves both.
            pairs = {
                pair: len(fits) + at for at, pair in enumerate(itertools.combinations(real, 2))
            }
            fits += [(trains[i] & trains[j], tests[i] | tests[j]) for i, j in pairs]
            for fold in real:
                rivals = [(at, sum(pair) - fold) for pair, at in pairs.items() if fold in pair]
                enter([at for at, j in rivals if (tests[j] & trains[fold]).any()], trains[fold])
            continue
        for train in trains[real]:
            rows = experiment.cohort.data.reweighted(train > 0)
            key = side_key(experiment.key, _SIDE + len(each))
            drawn, start = outer.drawing(_INNER, rows, key)()[0].flat(), len(fits)
            fits += [(own * train, test) for own, test in zip(*drawn, strict=True) if test.any()]
            enter(list(range(start, len(fits))), train)
    return _as_folds(*zip(*fits, strict=True), axis=1), each


def _as_folds(*masks: Any, axis: int) -> Folds:
    """As one repeat with `axis` 0, and as a repeat each with 1."""
    return Folds(*jax.tree.map(lambda own: np.expand_dims(own, axis), [*map(np.array, masks)]))


def _combined(
    results: Sequence[CrossValidation], picks: np.ndarray, kept: CrossValidation
) -> CrossValidation:
    """`picks` has a result's position for each repeat and fold. `kept` gives the names."""
    repeats, test = len(picks), np.asarray(kept._folds.test)[: len(picks)]
    fold: Any = np.asarray(kept._tally.held_out.fold)[:repeats]
    of_fits = picks[test.any(axis=-1)]
    of_rows = np.take_along_axis(picks, fold.clip(0), axis=1)

    def taken(part_of: Callable[[CrossValidation], Any], who: np.ndarray) -> Any:
        parts = {at: part_of(results[at]) for at in np.unique(who)}
        if any(part is None for part in parts.values()):
            return None
        whole = np.array(next(iter(parts.values())))[: len(who)]
        for at, part in parts.items():
            whole[who == at] = np.asarray(part)[: len(who)][who == at]
        return whole

    def counted(tally_of: Callable[[CrossValidation], Tally]) -> Tally:
        whole = tally(taken(lambda own: tally_of(own).held_out[0], of_rows), fold, kept._rows)
        size, inflation = whole.interval_size / _WIDER, whole.inflation * _WIDER
        return whole._replace(interval_size=size, inflation=inflation)

    plan, alone = kept.plan, kept.clinical
    return dataclasses.replace(
        kept,
        plan=plan.replace(repeats=repeats) if hasattr(plan, "repeats") else plan,
        clinical=alone and _combined([alone], 0 * picks, alone),  # type: ignore[arg-type,list-item]
        _tally=counted(lambda own: own._tally),
        _calibrated=None,
        _by_layers=None,
        _components=None,
        _permuted=Permuted(),  # a learner's own p-values do not allow for the pick
        _calibrate=Deferred(lambda: counted(lambda own: own._probability_tally)),
        _reference=taken(lambda own: own._reference, of_fits),
        _sets=taken(lambda own: own._sets, of_rows),
        _withheld=taken(lambda own: own._withheld, of_rows),
        _folds=Folds(taken(lambda own: own._folds.train, picks), test),
        _choices={"features": taken(lambda own: own._choices["features"], of_fits)},
        _times_used=np.zeros_like(kept._times_used),
    )
