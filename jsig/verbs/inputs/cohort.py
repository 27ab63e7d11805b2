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
from jsig.results.names import Names
from jsig.results.wording import IN_WORDS, counted, listed, warn
from jsig.verbs.inputs.covariates import as_covariates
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

MOST_CLASSES = 100
_SEEDING = {"jax_default_prng_impl": "threefry2x32", "jax_random_seed_offset": 0}


@dataclasses.dataclass(frozen=True)
class Cohort:
    data: TrainingSet
    matrix: Matrix
    names: Names
    notes: tuple[str, ...] = ()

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
    if kind == "classes":
        labels = per_sample(y, matrix, "y")
        classes = _classes(labels, weight, n_classes) if trained is None else trained.classes
        if not is_traced((labels, weight)):
            labels = np.where(weight > 0, labels, labels[weight.argmax()])
        y, needed = class_codes(labels, classes), True
    elif positive is not None or n_classes is not None:
        raise ValueError(f"A positive class and n_classes mean nothing for {IN_WORDS[kind]}.")
    else:
        y, weight = _observed(y, matrix, weight, notes)
        needed = weight > 0

    def ids(values: Any, what: str) -> Any:
        return None if values is None else id_codes(per_sample(values, matrix, what, needed), what)

    clinical, described = as_covariates(
        covariates, matrix, None if trained is None else trained.covariates, weight > 0
    )
    if clinical is not None and not is_traced((clinical, weight)):
        notes += imputed_covariates(clinical[weight > 0])
    names = Names(
        classes,
        positive_code(positive, classes),
        None if matrix.samples is None else tuple(matrix.samples.tolist()),
        None if matrix.features is None else tuple(matrix.features.tolist()),
        matrix.annotation,
        kind,
        described,
        _batch_names(batch, matrix),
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


def _observed(y: Observed, matrix: Matrix, weight: Any, notes: list[str]) -> tuple[Any, Any]:
    """The outcome's own `y`, and weights that are 0 where it is unknown."""
    first, *rest = (per_sample(y._column(at), matrix, "y", False) for at in range(len(y.headings)))
    numpy: Any = jnp if is_traced((first, rest, weight)) else np
    is_unknown = numpy.isnan(first) & (weight > 0)
    weight = numpy.where(is_unknown, 0, weight)
    rows = numpy.where(weight > 0, numpy.arange(len(weight)), weight.argmax())
    columns = [numpy.asarray(own)[rows] for own in (first.astype(matrix.values.dtype), *rest)]
    if numpy is np:
        if not weight.any():
            raise ValueError("The outcome is unknown for every sample.")
        if rest and not columns[1].any():
            raise ValueError(
                "No patient has an event, so there is no order to learn or to judge. If events are "
                "coded otherwise, name their value with event_value= (--event-value)."
            )
        if not rest and len(weight) > 1 and np.ptp(columns[0]) == 0:
            raise ValueError(f"The outcome is {columns[0][0]:g} for every sample.")
        if is_unknown.any():
            names = listed(
                np.flatnonzero(is_unknown) if matrix.samples is None else matrix.samples[is_unknown]
            )
            notes.append(
                f"Left out {counted(int(is_unknown.sum()), 'sample')} with no outcome: {names}."
            )
            warn(notes[-1])
    return OUTCOMES[y.kind]().of_columns(*columns), weight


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
