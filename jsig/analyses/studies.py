"""Validating many learners on many data sets."""

import contextlib
import hashlib
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import jax
import numpy as np

from jsig.analyses.comparison import winner_of
from jsig.analyses.datasets import Endpoint, endpoints_of
from jsig.combinators.chain import Chain
from jsig.core.contracts import Learner, require_learner
from jsig.core.plans import TEN_FOLDS, Folds, Plan, require_plan
from jsig.engine import outer
from jsig.engine.checkpoint import CheckpointError
from jsig.engine.settings import current_settings, execution
from jsig.recipes import recipe
from jsig.results.study import METRICS, Study, ranked_by
from jsig.results.winner import Winner
from jsig.results.wording import counted, warn
from jsig.verbs.cross_validation import cross_validate, result_of
from jsig.verbs.experiment import Experiment, compiled_ahead
from jsig.verbs.inputs.cohort import as_key
from jsig.verbs.inputs.observed import Observed
from jsig.verbs.inputs.source import is_source


def study(
    datasets: Mapping[str, Any],
    learners: Mapping[str, Learner] | Sequence[str],
    plan: Plan = TEN_FOLDS,
    *,
    metric: str = "error",
    nested: bool = True,
    key: Any = None,
) -> Study:
    """Cross-validate every learner on every data set and endpoint, and rank the learners.

    Each cell has the result that `cross_validate` gives with the same key, so learners share
    their splits. A cell that fails is recorded with its cause, and the rest go on. Inside
    `jsig.execution(checkpoint=...)`, a study that was killed goes on where it stopped.

    Args:
        datasets: By name, `(x, y)`; or a dict with `x`, `y` and any of `groups`, `batch`,
            `positive`, `covariates` and `steps` (to go before each learner); or a function that
            returns either, so that one data set is in memory at a time. A DataFrame as `y` has an
            endpoint in each column, and `positive` may then be a dict by endpoint. Samples
            with no label are left out of that endpoint.
        learners: Learners by name, or the names of recipes.
        plan: `kfold`, `holdout` or `loo`.
        metric: What to rank by: "error", "balanced_error" or "auc"; "concordance" for survival;
            "r2" or "rmse" for a value. For those two, "error" stands for the first.
        nested: As for `compare`. False saves those fits, and leaves `winners` empty.
        key: A JAX key or an integer seed. The default is `key(0)`.
    """
    if not isinstance(learners, Mapping):
        learners = {
            name: recipe(name) for name in ([learners] if isinstance(learners, str) else learners)
        }
    if not isinstance(datasets, Mapping) or not datasets or not learners:
        raise ValueError("A study needs a dict of one or more data sets, and one or more learners.")
    if metric not in METRICS:
        raise ValueError(f"metric must be one of {', '.join(map(repr, METRICS))}, not {metric!r}.")
    require_plan(plan, "study")
    for learner in learners.values():
        require_learner(learner, "study")

    key = as_key(key)
    rows = [
        {"dataset": name} | row
        for name, dataset in datasets.items()
        for row in _rows(name, dataset, learners, plan, key, metric, nested)
    ]
    if failed := [row for row in rows if row["failure"]]:
        warn(
            f"{len(failed)} of {counted(len(rows), 'cell')} failed; the table has each cause. "
            f"The first, {failed[0]['learner']} on {failed[0]['dataset']}: {failed[0]['failure']}"
        )
    return Study.of(rows, metric)


class _Outcome(NamedTuple):
    value: Any = None
    failure: str = ""
    notes: tuple[str, ...] = ()


def _attempt(work: Callable[..., Any], *arguments: Any) -> _Outcome:
    """What `work` returns or why it failed, with its warnings as notes for the table."""
    value, failure = None, ""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        try:
            value = work(*arguments)
        except CheckpointError:
            raise
        except Exception as error:
            is_refusal = isinstance(error, ValueError | OSError | MemoryError) and str(error)
            failure = str(error) if is_refusal else repr(error)
    return _Outcome(value, failure, tuple(str(warning.message) for warning in caught))


def _rows(
    name: str,
    dataset: Any,
    learners: Mapping[str, Learner],
    plan: Plan,
    key: jax.Array,
    metric: str,
    nested: bool,
) -> Iterator[dict[str, Any]]:
    loaded = _attempt(endpoints_of, dataset)
    if loaded.failure:
        yield from (_row("", learner, loaded, metric) for learner in learners)
        return
    outcomes: dict[tuple[str, str], _Outcome] = {}
    first = loaded.value[0]
    wholes = (Chain(*first.steps, own) if first.steps else own for own in learners.values())
    options = first.options | {"label_sets": _shares_a_batch(first)}
    turns = compiled_ahead(wholes, first.x, first.y, plan, key, **options)
    for (called, learner), _ in zip(learners.items(), turns, strict=True):
        with _own_checkpoint(name, called):
            for endpoint, outcome in _validate_all(learner, loaded.value, plan, key):
                outcomes[endpoint, called] = outcome._replace(notes=loaded.notes + outcome.notes)
    for endpoint in loaded.value:
        rows = {
            own: _row(endpoint.name, own, outcomes[endpoint.name, own], metric) for own in learners
        }
        results = {
            own: outcomes[endpoint.name, own].value for own in rows if not rows[own]["failure"]
        }
        if nested and len(results) > 1:
            with _own_checkpoint(name, f"best {endpoint.name} {' '.join(results)}"):
                picked = _attempt(_winner, results, learners, endpoint, key, metric)
            if not picked.failure:
                rows[picked.value.name]["corrected"] = picked.value.table.to_dict("index")
            for row in rows.values() if picked.failure else ():
                row["notes"] = f"{row['notes']} No winner could be picked: {picked.failure}".strip()
        yield from rows.values()


def _winner(
    results: Any, learners: Mapping[str, Learner], endpoint: Endpoint, key: jax.Array, metric: str
) -> Winner:
    def experiment(name: str) -> Experiment:
        whole = Chain(*endpoint.steps, learners[name]) if endpoint.steps else learners[name]
        return Experiment.checked("study", whole, endpoint.x, endpoint.y, key, **endpoint.options)

    return winner_of(results, ranked_by(next(iter(results.values())).outcome, metric), experiment)


def _shares_a_batch(endpoint: Endpoint) -> bool:
    """Whether it can run together with endpoints that differ only in their labels."""
    is_plain = endpoint.options["covariates"] is None and not isinstance(endpoint.y, Observed)
    return is_plain and not is_source(endpoint.x)


def _validate_all(
    learner: Learner, endpoints: list[Endpoint], plan: Plan, key: jax.Array
) -> Iterator[tuple[str, _Outcome]]:
    """Endpoints that differ only in their labels run as one batch."""
    alike: dict[Any, list[tuple[Endpoint, _Outcome]]] = {}
    for endpoint in endpoints:
        whole = Chain(*endpoint.steps, learner) if endpoint.steps else learner
        if not _shares_a_batch(endpoint):
            yield endpoint.name, _attempt(_validate_alone, whole, endpoint, plan, key)
            continue
        checked = _attempt(_check, whole, endpoint, plan, key)
        if checked.failure:
            yield endpoint.name, checked
            continue
        experiment, _ = checked.value
        data = experiment.cohort.data
        rows = (np.asarray(own).tobytes() for own in (data.groups, data.weight) if own is not None)
        likeness = id(endpoint.x), experiment.learner, data.outcome, *rows
        alike.setdefault(likeness, []).append((endpoint, checked))

    for members in alike.values():
        cells = [checked.value for _, checked in members]
        labelled = [(experiment.cohort.data.y, folds) for experiment, folds in cells]
        first = cells[0][0]
        given = first.learner_to_validate(), first.cohort.data, labelled, key
        ran = _attempt(outer.run_label_sets, *given)
        for index, (endpoint, checked) in enumerate(members):
            experiment, folds = cells[index]
            outcome = ran
            if not ran.failure:
                outcome = _attempt(result_of, experiment, plan, folds, ran.value[index])
            yield endpoint.name, outcome._replace(notes=checked.notes + outcome.notes)


def _check(
    learner: Learner, endpoint: Endpoint, plan: Plan, key: jax.Array
) -> tuple[Experiment, Folds]:
    experiment = Experiment.of("study", learner, endpoint.x, endpoint.y, key, **endpoint.options)
    return experiment, experiment.folds(plan)


def _validate_alone(learner: Learner, endpoint: Endpoint, plan: Plan, key: jax.Array) -> Any:
    return cross_validate(learner, endpoint.x, endpoint.y, plan, key=key, **endpoint.options)


def _own_checkpoint(dataset: str, learner: str) -> contextlib.AbstractContextManager[None]:
    """A folder by name, so that adding or mending other cells leaves this one's work valid."""
    root = current_settings().checkpoint
    if root is None:
        return contextlib.nullcontext()
    digest = hashlib.sha256(repr((dataset, learner)).encode()).hexdigest()[:8]
    readable = "".join(c if c.isalnum() else "-" for c in f"{dataset}-{learner}"[:80])
    return execution(checkpoint=root / f"{readable}-{digest}")


def _row(endpoint: str, learner: str, outcome: _Outcome, metric: str) -> dict[str, Any]:
    row: dict[str, Any] = {"endpoint": endpoint, "learner": learner}
    notes, result = outcome.notes, outcome.value
    failure = outcome.failure or _attempt(ranked_by, result.outcome, metric).failure
    if not failure:
        notes += result.notes
        row |= dict(zip(("interval_low", "interval_high"), result.interval, strict=True))
        names = (*METRICS, "majority_error", "n_patients")
        row |= {name: getattr(result, name) for name in names if hasattr(result, name)}
        if result.clinical is not None:
            row |= {
                "clinical": result.clinical._main[1],
                "added_value": result.added_value.estimate,
                "added_value_low": result.added_value.interval[0],
                "added_value_high": result.added_value.interval[1],
            }
        if getattr(result, "auc_is_pooled", False):
            notes += ("The AUC is pooled over folds, which biases it down.",)
    return row | {"failure": failure, "notes": " ".join(dict.fromkeys(notes))}
