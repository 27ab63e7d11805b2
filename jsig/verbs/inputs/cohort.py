"""Everything that a verb is told about the samples, as a training set and its names."""

import dataclasses
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from jsig.core.component import Range
from jsig.core.data import TrainingSet
from jsig.core.features import Features
from jsig.numerics.batching import is_traced
from jsig.results.names import Names
from jsig.results.wording import listed
from jsig.verbs.inputs.labels import (
    class_codes,
    classes_of,
    id_codes,
    named_by,
    per_sample,
    positive_code,
)
from jsig.verbs.inputs.matrix import Matrix

MOST_CLASSES = 100
_SEEDING = {"jax_default_prng_impl": "threefry2x32", "jax_random_seed_offset": 0}


@dataclasses.dataclass(frozen=True)
class Cohort:
    data: TrainingSet
    matrix: Matrix
    names: Names

    def patients_per_stratum(self, rows: Any = True) -> np.ndarray:
        """How many groups are in each stratum, among the rows that have weight."""
        live = np.asarray(self.data.weight > 0) & rows
        groups = np.arange(len(live)) if self.data.groups is None else self.data.groups
        count, stratum = self.data.outcome.n_strata, self.data.outcome.strata(self.data)
        return np.bincount(np.unique((groups * count + stratum)[live]) % count, minlength=count)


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
    classes: tuple[Any, ...] | None = None,
) -> Cohort:
    """Join everything to the matrix's rows. `classes` are given where a signature fixed them."""
    matrix = named_by(y, matrix)
    labels = per_sample(y, matrix, "y")
    weight = _as_weight(weight, matrix)
    if classes is None:
        classes = _classes(labels, weight, n_classes)
    if not is_traced((labels, weight)):
        labels = np.where(weight > 0, labels, labels[weight.argmax()])

    def ids(values: Any, what: str) -> Any:
        return None if values is None else id_codes(per_sample(values, matrix, what), what)

    names = Names(
        classes,
        positive_code(positive, classes),
        None if matrix.samples is None else tuple(matrix.samples.tolist()),
        None if matrix.features is None else tuple(matrix.features.tolist()),
        matrix.annotation,
    )
    data = TrainingSet(
        features=as_features(matrix.values),
        y=class_codes(labels, classes),
        weight=weight,
        groups=ids(groups, "groups"),
        batch=ids(batch, "batch"),
        outcome=names.outcome,
    )
    return Cohort(data, matrix, names)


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
    if len(classes) < 2:
        raise ValueError(
            f"There is only one class, {listed(classes)}. Classification needs two or more."
        )
    if len(classes) > MOST_CLASSES:
        raise ValueError(
            f"y has {len(classes)} distinct values, past the limit of {MOST_CLASSES} classes. "
            "Is it a measurement or a column of ids?"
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
