"""Whether a signature's genes do better than as many drawn at random."""

import dataclasses
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
from jaxtyping import Array, Float, Int

from jsig.analyses.refitting import whole_number
from jsig.engine import batches
from jsig.numerics.linalg import matmul, ratio
from jsig.results.effects import LEVEL
from jsig.results.signature import Signature, require_one_signature
from jsig.results.summaries import as_text, describe
from jsig.text.notebook import Tabular
from jsig.text.wording import counted
from jsig.verbs.applying import Applied, How, usable
from jsig.verbs.cohort import Cohort, takes_cohort
from jsig.verbs.evaluation import judged
from jsig.verbs.inputs.cohort_scaling import FEWEST_TO_SCALE, in_each_cohort, normal_scores
from jsig.verbs.inputs.encoding import as_key
from jsig.verbs.matching import weighted_columns

SAME_WEIGHTS, LEARNED, COMPONENT = WAYS = (
    "the same weights",
    "weights learned anew",
    "first component",
)
_MOST_SETS, _MOST_DRAWS, _FOLDS, _POWER_STEPS = 100_000, 50_000_000, 10, 30


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class RandomSignatures(Tabular):
    """A signature's features, beside random sets of as many.

    Attributes:
        observed: The figure of its own features, for each way to build a score of a set.
        null: The same, with a row for each random set.
        metric: The name of that figure: the concordance or, for classes, the AUC.
        size: The features in a set.
        pool: How many they were drawn from.
    """

    observed: pd.Series
    null: pd.DataFrame
    metric: str
    size: int
    pool: int

    @property
    def table(self) -> pd.DataFrame:
        """For each way: its figure, the random sets' median and 95th percentile, and p."""
        as_good = (self.null >= self.observed - 1e-6).sum()
        columns = {"signature": self.observed, "random_median": self.null.median()}
        columns["random_95th"] = self.null.quantile(0.95)
        return pd.DataFrame(columns | {"p_value": (as_good + 1) / (len(self.null) + 1)})

    @property
    def p_value(self) -> float:
        """The larger of those with the same weights and with weights learned anew."""
        return float(self.table["p_value"].drop(COMPONENT).max())

    @property
    def _verdict(self) -> str:
        told = "do better" if self.p_value <= LEVEL else "do not clearly do better"
        return f"Its features {told} than random ones (p = {self.p_value:.2g})."

    @property
    def _title(self) -> str:
        sets = f"{counted(len(self.null), 'random set')} of {counted(self.size, 'feature')}"
        return f"The {self.metric} beside {sets}, drawn from {self.pool:,}"

    def to_dict(self) -> dict[str, Any]:
        """Ready for JSON."""
        told = {"p_value": self.p_value, "metric": self.metric, "sets": len(self.null)}
        return told | {"size": self.size, "pool": self.pool, "ways": self.table.to_dict("index")}

    def __repr__(self) -> str:
        table = as_text(self.table.rename_axis("score of a set"))
        return describe(f"{self._title}\n{self._verdict}", {}, (), table)


class _Patients(NamedTuple):
    values: Float[Array, "p n"]
    order: Int[Array, "n n"]  # 1 where the first should score higher, -1 where lower
    weights: Float[Array, " k"]
    is_held_out: Array  # (folds, n)
    leads: Float[Array, "folds n"]  # how many training patients each should outscore, less the rest


@takes_cohort
def random_signatures(
    signature: Signature, cohort: Cohort, *, count: int = 1000, key: Any = None, **how: Any
) -> RandomSignatures:
    """Set a signature's features against `count` random sets of as many (Venet et al. 2011).

    Where much of the transcriptome follows the outcome, most gene sets predict it. Values become
    normal scores within each cohort, and then every set, the signature's own too, is scored alike:

    - with the same weights, if the signature is linear;
    - with weights learned anew: each feature's link to the outcome, in 10-fold cross-validation;
    - by its first principal component, whichever way that points, as in the paper.

    Covariates play no part, and a patient's first sample stands for them.

    Args:
        signature: From `fit`, `load` or `from_weights`.
        cohort: New samples with all their features, which are what the sets are drawn from.
        count: How many sets. The least p-value is 1 / (count + 1).
        key: A JAX key or an integer seed.
        how: `id_map`, `impute`, `any_scale` and `keep_training`, as for `evaluate`.
    """
    require_one_signature(signature, "random_signatures")
    cohort.require_one_layer("random_signatures")
    count = whole_number(count, "The number of random signatures", 1, _MOST_SETS)
    (cohort,) = usable([signature], cohort, "random_signatures")
    applied = Applied.of(signature, cohort, How(**how))
    encoded, found = applied.scored()
    result = judged(applied, encoded, found)
    rows = np.flatnonzero(result._figures._counts_in[0])
    if result._effects is None:
        raise ValueError("Random signatures need survival, a value, or a class named as positive.")
    order = result._effects.regression.pair_order(rows)
    study = np.asarray(encoded.data.batch)[rows] if cohort.has_cohorts else np.zeros(len(rows), int)
    order *= study[:, None] == study
    if np.unique(study, return_counts=True)[1].min() < FEWEST_TO_SCALE:
        raise ValueError(f"Random signatures need {FEWEST_TO_SCALE} patients in each cohort.")

    x, position = weighted_columns(signature, cohort.x, applied.how.id_map)
    values = in_each_cohort(normal_scores, x.iloc[rows].reset_index(drop=True), study)
    is_telling = np.nan_to_num(values).any(axis=0)
    used = np.flatnonzero(np.asarray(signature._relevance.used) & (position >= 0))
    used, pool = used[is_telling[position[used]]], np.flatnonzero(is_telling)
    if not 0 < 2 * len(used) <= len(pool) or count * len(used) > _MOST_DRAWS:
        raise ValueError(
            f"The signature weights {len(used):,} of these {counted(len(pool), 'feature')}. Random "
            f"sets take from one to half of them, and at most {_MOST_DRAWS:,} draws in all."
        )
    rng = np.random.default_rng(np.asarray(jax.random.key_data(as_key(key))).tolist())
    sets = [position[used], *(rng.choice(pool, len(used), replace=False) for _ in range(count))]
    is_held_out = rng.permutation(len(rows)) % _FOLDS == np.arange(_FOLDS)[:, None]
    leads = (~is_held_out).astype(np.float32) @ order.T * ~is_held_out
    weights = _weights(applied.signature, result._names.positive, found.measured[rows], used)
    given: Any = np.nan_to_num(values.T), np.zeros(len(used)) if weights is None else weights, leads
    values, own, leads = (np.ascontiguousarray(part, encoded.matrix.values.dtype) for part in given)
    patients = _Patients(values, order, own, is_held_out, leads)
    figures, _ = batches.run(_concordances, patients, np.array(sets, np.int32), "random signatures")
    table = pd.DataFrame(figures, columns=WAYS, dtype=float).iloc[:, int(weights is None) :]
    metric = "AUC" if signature.classes else "concordance"
    return RandomSignatures(
        table.iloc[0], table.iloc[1:].reset_index(drop=True), metric, len(used), len(pool)
    )


def _weights(signature: Signature, positive: int | None, measured: Any, used: np.ndarray) -> Any:
    """For one standard deviation of each feature in this cohort; None if it is not linear."""
    if signature._relevance.coefficients is None:
        return None
    slopes = np.asarray(signature._relevance.coefficients)[:, used]
    slopes = slopes[0] if positive is None else slopes[positive] - slopes.mean(axis=0)
    return slopes * np.nanstd(measured[:, used], axis=0)


def _concordances(patients: _Patients, members: Int[Array, " k"]) -> tuple[Array, tuple[()]]:
    values, order = patients.values[members], patients.order.astype(patients.values.dtype)

    def unit(vectors: Array) -> Array:
        return ratio(vectors, jnp.linalg.norm(vectors, axis=-1, keepdims=True))

    def towards_component(_: int, scores: Array) -> Array:
        return unit(matmul(matmul(values, scores), values))

    def concordance(scores: Array) -> Array:
        return 0.5 + ratio(
            (order * jnp.sign(scores[:, None] - scores)).sum(), 2 * jnp.abs(order).sum()
        )

    slopes = unit(matmul(patients.leads, values.T))
    learned = (matmul(slopes, values) * patients.is_held_out).sum(axis=0)
    start = matmul(jnp.sqrt(jnp.arange(1, len(members) + 1, dtype=values.dtype)), values)
    component = jax.lax.fori_loop(0, _POWER_STEPS, towards_component, start)
    found = jax.vmap(concordance)(jnp.stack([matmul(patients.weights, values), learned, component]))
    return found.at[2].max(1 - found[2]), ()
