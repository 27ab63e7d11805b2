"""Everything that a verb is told about the samples, as a training set and its names."""

import dataclasses
import functools
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd

from jsig.core.data import TrainingSet
from jsig.core.features import Features
from jsig.numerics.batching import is_traced
from jsig.outcomes.giveaways import FEWEST_PATIENTS
from jsig.outcomes.labels import observed
from jsig.results.names import Names
from jsig.text.patients import names_patients
from jsig.text.wording import counted, listed, warn
from jsig.verbs.inputs.covariates import as_covariates, on_covariates
from jsig.verbs.inputs.matrix import Matrix
from jsig.verbs.inputs.per_sample import id_codes, named_by, per_sample

_SEEDING = {"jax_default_prng_impl": "threefry2x32", "jax_random_seed_offset": 0}


@dataclasses.dataclass(frozen=True)
class Encoded:
    """A cohort in numbers."""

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

    def noting(self, *notes: str) -> "Encoded":
        return dataclasses.replace(self, notes=(*notes, *self.notes))

    def without_features(self) -> "Encoded":
        """With one blank column in their place, for the covariates alone."""
        blank = np.zeros((len(self.data.weight), 1), self.matrix.values.dtype)
        names = dataclasses.replace(self.names, features=None, annotation=None, layers=())
        data = self.data.with_features(as_features(blank))
        return Encoded(data, Matrix(blank, self.matrix.samples), names)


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


def encoded(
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
    layers: tuple[tuple[str, int], ...] = (),
) -> Encoded:
    """Join everything to the matrix's rows. `trained` are the names that a signature fixed."""
    matrix, told, notes = named_by(y, matrix), observed(y, positive, n_classes), list[str]()
    if trained is not None and trained.kind != told.outcome.name:
        outcome = trained.outcome
        raise ValueError(f"The signature predicts {outcome.in_words}: give {outcome.given_as}.")
    columns = [per_sample(own, matrix, "y", told.needs_all) for own in told.columns()]
    weight = _as_weight(weight, matrix)
    weight = _without(told.is_unknown(columns, trained) & (weight > 0), weight, matrix, notes)
    numpy: Any = jnp if is_traced((columns, weight)) else np
    if numpy is np or not told.needs_all:  # rows without weight stand in for another
        rows = numpy.where(weight > 0, numpy.arange(len(weight)), weight.argmax())
        columns = [numpy.asarray(own)[rows] for own in columns]
    coded = told.coded(columns, weight > 0, matrix.values.dtype, trained)
    notes += coded.notes
    weight = _as_counts(weight, max(len(coded.names.get("classes", ())), 2))
    needed, groups = weight > 0, None if groups is False else groups

    def ids(values: Any, what: str) -> Any:
        return None if values is None else id_codes(per_sample(values, matrix, what, needed), what)

    clinical, described = as_covariates(
        covariates, matrix, None if trained is None else trained.covariates, weight > 0
    )
    if clinical is not None and not is_traced((clinical, weight)):
        notes += imputed_covariates(clinical[weight > 0])
        notes += on_covariates(described) if trained is None else []
    is_of_patients = names_patients(getattr(groups, "name", None))
    names = Names(
        samples=None if matrix.samples is None else tuple(matrix.samples.tolist()),
        features=None if matrix.features is None else tuple(matrix.features.tolist()),
        annotation=matrix.annotation,
        kind=told.outcome.name,
        covariates=described,
        batches=_batch_names(batch, matrix),
        unit="sample" if groups is None else "patient" if is_of_patients else "group",
        layers=layers if trained is None else trained.layers,
        **coded.names,
    )
    data = TrainingSet(
        features=as_features(matrix.values).beside(clinical),
        y=coded.y,
        weight=weight,
        groups=ids(groups, "groups"),
        batch=ids(batch, "batch"),
        outcome=names.outcome,
    )
    return Encoded(data, matrix, names, tuple(notes))


def require_no_giveaway(cohort: Encoded) -> None:
    if cohort.data.features.covariates is None:
        return
    clinical, start, data = np.asarray(cohort.data.features.covariates), 0, cohort.data
    for covariate in cohort.names.covariates:
        own, start = clinical[:, start : (end := start + len(covariate.columns))], end
        known = np.asarray(data.weight > 0) & ~np.isnan(own).any(axis=1)
        # Levels are numbered, so that a level is a value like any other.
        values = (own @ np.arange(1, own.shape[1] + 1))[known]
        columns = [np.asarray(part)[known] for part in data.outcome.columns(data.y)]
        if known.sum() >= FEWEST_PATIENTS and (
            how := data.outcome.given_away(values, covariate.levels is None, columns)
        ):
            raise ValueError(
                f"The covariate {covariate.name!r} {how}, so nothing is left for the features to "
                "add. Leave it out: a covariate is something known before the outcome is."
            )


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


def _without(unknown: Any, weight: Any, matrix: Matrix, notes: list[str]) -> Any:
    if is_traced((unknown, weight)):
        return jnp.where(unknown, 0, weight)
    if not (weight := np.where(unknown, 0, weight)).any():
        raise ValueError("The outcome is unknown for every sample.")
    if unknown.any():
        names = listed(
            np.flatnonzero(unknown) if matrix.samples is None else matrix.samples[unknown]
        )
        notes.append(f"Left out {counted(int(unknown.sum()), 'sample')} with no outcome: {names}.")
        warn(notes[-1])
    return weight


def as_features(values: Any) -> Features:
    """`Features.of` in NumPy, which saves compiling three trivial programs."""
    ones: Any = np.ones(values.shape[1], values.dtype)
    return Features(values, ones, 0 * ones, ones > 0)


def _as_counts(weight: Any, fewest: int) -> Any:
    """As counts, shares that add up to one sample for each mean would leave no variance."""
    numpy: Any = jnp if is_traced(weight) else np
    total, live = weight.sum(), (weight > 0).sum(dtype=weight.dtype)
    are_shares = (total > 0) & (total < 1.001 * fewest)
    return weight * (numpy.where(are_shares, live, 1) / numpy.where(are_shares, total, 1))


def _as_weight(weight: Any, matrix: Matrix) -> Any:
    dtype = matrix.values.dtype
    if weight is None:
        return np.ones(len(matrix.values), dtype)
    weight = per_sample(weight, matrix, "weight").astype(dtype)
    if not is_traced(weight) and not (np.all(np.isfinite(weight) & (weight >= 0)) and weight.any()):
        raise ValueError("weight must be finite and not negative, and above 0 for some rows.")
    return weight
