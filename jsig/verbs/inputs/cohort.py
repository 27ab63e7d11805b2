"""Everything that a verb is told about the samples, as a training set and its names."""

import dataclasses
import functools
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd

from jsig.core.component import Range
from jsig.core.data import TrainingSet
from jsig.core.features import Features
from jsig.numerics.batching import is_traced
from jsig.outcomes import OUTCOMES
from jsig.outcomes.survival_curves import Times
from jsig.results.names import Names
from jsig.results.wording import IN_WORDS, Decision, counted, listed, warn
from jsig.verbs.inputs.covariates import as_covariates, far_centre, on_covariates
from jsig.verbs.inputs.doubts import require_distinct
from jsig.verbs.inputs.labels import (
    class_codes,
    classes_of,
    id_codes,
    named_by,
    per_sample,
    positive_code,
)
from jsig.verbs.inputs.matrix import Matrix
from jsig.verbs.inputs.observed import Observed
from jsig.verbs.inputs.spelled import is_unknown

MOST_CLASSES = 100
# Events at once, as a share of those at risk, at which Breslow's rule visibly shrinks the slopes.
_HEAVY_TIES = 0.05
_EFRON = Decision(
    "Many events share a time, so Cox models use Efron's rule for ties. In Python, a learner's "
    "ties= overrules this."
)
_SEEDING = {"jax_default_prng_impl": "threefry2x32", "jax_random_seed_offset": 0}


@dataclasses.dataclass(frozen=True)
class Cohort:
    data: TrainingSet
    matrix: Matrix
    names: Names
    notes: tuple[str, ...] = ()
    groups_are_found: bool = False  # by jsig, and not given by the user

    @functools.cached_property
    def strata(self) -> Any:
        return self.data.outcome.strata(self.data)

    def patients_per_stratum(self, rows: Any = True) -> np.ndarray:
        """How many groups are in each stratum, among the rows that have weight."""
        live = np.asarray(self.data.weight > 0) & rows
        groups = np.arange(len(live)) if self.data.groups is None else self.data.groups
        count, stratum = self.data.outcome.n_strata, self.strata
        return np.bincount(np.unique((groups * count + stratum)[live]) % count, minlength=count)

    def without_features(self) -> "Cohort":
        """With one blank column in their place, for the covariates alone."""
        blank = np.zeros((len(self.data.weight), 1), self.matrix.values.dtype)
        names = dataclasses.replace(self.names, features=None, annotation=None)
        data = self.data.with_features(as_features(blank))
        return Cohort(data, Matrix(blank, self.matrix.samples), names)


def as_key(key: Any) -> jax.Array:
    """A typed key from None (the default, 0), a seed, or a key of either of JAX's kinds."""
    if key is None or isinstance(key, int | np.integer):
        if abs(int(key or 0)) >= 2**63:
            raise ValueError(f"A seed must be below 2**63, not {key}.")
        if 0 <= (key or 0) < 2**31 and _SEEDING.items() <= jax.config.values.items():
            # The same key as below, with nothing to compile.
            return jax.random.wrap_key_data(jax.device_put(np.array([0, key or 0], np.uint32)))
        return jax.random.key(key or 0)
    if not hasattr(key, "dtype"):
        raise TypeError(f"key must be an integer seed or a JAX key, not {key!r}.")
    if jnp.issubdtype(key.dtype, jax.dtypes.prng_key):
        return key
    return jax.random.wrap_key_data(key) if key.ndim else jax.random.key(key)


def as_cohort(
    matrix: Matrix,
    y: Any,
    *,
    weight: Any = None,
    groups: Any = None,
    batch: Any = None,
    positive: Any = None,
    n_classes: int | None = None,
    covariates: Any = None,
    trained: Names | None = None,
) -> Cohort:
    """Join everything to the matrix's rows. `trained` are the names that a signature fixed."""
    matrix, kind = named_by(y, matrix), y.kind if isinstance(y, Observed) else "classes"
    if trained is not None and trained.kind != kind:
        remedy = "labels" if trained.classes else f"jsig.{trained.kind}(...)"
        raise ValueError(f"The signature predicts {IN_WORDS[trained.kind]}, so y must be {remedy}.")
    weight = _as_weight(weight, matrix)
    notes: list[str] = []
    classes: tuple[Any, ...] = ()
    centre = 0.0
    if kind == "classes":
        labels = per_sample(y, matrix, "y")
        if not is_traced((labels, weight)) and labels.dtype.kind in "OU":
            is_blank = is_unknown(labels) & ~np.isin(labels, trained.classes if trained else ())
            weight = _without(is_blank & (weight > 0), weight, matrix, "label", notes)
        classes = _classes(labels, weight, n_classes) if trained is None else trained.classes
        if not is_traced((labels, weight)):
            labels = np.where(weight > 0, labels, labels[weight.argmax()])
        y = class_codes(labels, classes)
    elif positive is not None or n_classes is not None:
        raise ValueError(f"A positive class and n_classes mean nothing for {IN_WORDS[kind]}.")
    else:
        y, weight, centre = _observed(y, matrix, weight, notes, trained.centre if trained else None)
    has_heavy_ties = kind == "survival" and trained is None and _has_heavy_ties(y, weight)
    notes += [_EFRON] * has_heavy_ties
    needed, groups = weight > 0, None if groups is False else groups

    def ids(values: Any, what: str) -> Any:
        return None if values is None else id_codes(per_sample(values, matrix, what, needed), what)

    clinical, described = as_covariates(
        covariates, matrix, None if trained is None else trained.covariates, weight > 0
    )
    if clinical is not None and not is_traced((clinical, weight)):
        notes += imputed_covariates(clinical[weight > 0])
        notes += on_covariates(described) if trained is None else []
    names = Names(
        classes,
        positive_code(positive, classes),
        None if matrix.samples is None else tuple(matrix.samples.tolist()),
        None if matrix.features is None else tuple(matrix.features.tolist()),
        matrix.annotation,
        kind,
        described,
        _batch_names(batch, matrix),
        centre,
        has_heavy_ties,
    )
    data = TrainingSet(
        features=as_features(matrix.values).beside(clinical),
        y=y,
        weight=weight,
        groups=ids(groups, "groups"),
        batch=ids(batch, "batch"),
        outcome=names.outcome,
    )
    return Cohort(data, matrix, names, tuple(notes))


def _batch_names(batch: Any, matrix: Matrix) -> tuple[Any, ...]:
    if batch is None or is_traced(batch):
        return ()
    return tuple(pd.factorize(per_sample(batch, matrix, "batch", False))[1].tolist())


def imputed_covariates(covariates: np.ndarray) -> list[str]:
    if not (lacking := int(np.isnan(covariates).any(axis=1).sum())):
        return []
    return [
        f"A covariate is unknown for {counted(lacking, 'sample')}, and set to its training mean."
    ]


def _without(unknown: Any, weight: Any, matrix: Matrix, what: str, notes: list[str]) -> Any:
    if is_traced((unknown, weight)):
        return jnp.where(unknown, 0, weight)
    if not (weight := np.where(unknown, 0, weight)).any():
        raise ValueError(f"The {what} is unknown for every sample.")
    if unknown.any():
        names = listed(
            np.flatnonzero(unknown) if matrix.samples is None else matrix.samples[unknown]
        )
        notes.append(f"Left out {counted(int(unknown.sum()), 'sample')} with no {what}: {names}.")
        warn(notes[-1])
    return weight


def _observed(
    y: Observed, matrix: Matrix, weight: Any, notes: list[str], centre: float | None
) -> tuple[Any, Any, float]:
    """The outcome's own `y`, weights that are 0 where it is unknown, and a value's centre."""
    first, *rest = (per_sample(y._column(at), matrix, "y", False) for at in range(len(y.headings)))
    numpy: Any = jnp if is_traced((first, rest, weight)) else np
    weight = _without(numpy.isnan(first) & (weight > 0), weight, matrix, "outcome", notes)
    if centre is None:
        centre = 0.0 if rest or numpy is jnp else far_centre(first[weight > 0])
    rows = numpy.where(weight > 0, numpy.arange(len(weight)), weight.argmax())
    first = (first - centre).astype(matrix.values.dtype)
    columns = [numpy.asarray(own)[rows] for own in (first, *rest)]
    if numpy is np:
        if rest and not columns[1].any():
            raise ValueError(
                "No patient has an event, so there is no order to learn or to judge. If events are "
                "coded otherwise, name their value with event_value= (--event-value)."
            )
        if not rest and len(weight) > 1 and np.ptp(columns[0]) == 0:
            raise ValueError(f"The outcome is {float(columns[0][0]) + centre:g} for every sample.")
    return OUTCOMES[y.kind]().of_columns(*columns), weight, centre


def _has_heavy_ties(y: Times, weight: Any) -> bool:
    if is_traced((y, weight)):
        return False
    times, events = np.unique(y.time[y.event & (weight > 0)], return_counts=True)
    followed = np.sort(y.time[weight > 0])
    at_risk = len(followed) - followed.searchsorted(times)
    return bool(np.average((events - 1) / at_risk, weights=events) >= _HEAVY_TIES)


def as_features(values: Any) -> Features:
    """`Features.of` in NumPy, which saves compiling three trivial programs."""
    ones: Any = np.ones(values.shape[1], values.dtype)
    return Features(values, ones, 0 * ones, ones > 0)


def _classes(labels: Any, weight: Any, n_classes: int | None) -> tuple[Any, ...]:
    if n_classes is not None:
        n_classes = int(Range(2, MOST_CLASSES, integer=True).checked(n_classes, "n_classes"))
    if is_traced(labels):
        if n_classes is None:
            raise TypeError(
                "Under jit or vmap, pass n_classes=, and labels from 0 to n_classes - 1."
            )
        return tuple(range(n_classes))
    classes = classes_of(labels if is_traced(weight) else labels[weight > 0])
    require_distinct(classes, "y")
    if len(classes) < 2:
        raise ValueError(
            f"There is only one class, {listed(classes)}. Classification needs two or more."
        )
    if len(classes) > MOST_CLASSES:
        raise ValueError(
            f"y has {len(classes)} distinct values, past the limit of {MOST_CLASSES} classes. "
            "Is it a column of ids? For a measurement, give jsig.continuous(y) (--value)."
        )
    if n_classes is None or n_classes == len(classes):
        return classes
    if not set(classes) <= set(range(n_classes)):
        raise ValueError(f"n_classes is {n_classes}, but the labels are {listed(classes, 20)}.")
    return tuple(range(n_classes))


def _as_weight(weight: Any, matrix: Matrix) -> Any:
    dtype = matrix.values.dtype
    if weight is None:
        return np.ones(len(matrix.values), dtype)
    weight = per_sample(weight, matrix, "weight").astype(dtype)
    if not is_traced(weight) and not (np.all(np.isfinite(weight) & (weight >= 0)) and weight.any()):
        raise ValueError("weight must be finite and not negative, and above 0 for some rows.")
    return weight
