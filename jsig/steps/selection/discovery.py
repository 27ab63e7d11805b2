"""Selection by false discovery rate."""

import functools
from collections.abc import Callable

import jax
import jax.numpy as jnp
from jax.scipy.special import betainc, erfc, gammaincc
from jaxtyping import Array, Bool, Float

from jsig.core.component import Range, hyper, static
from jsig.core.contracts import MaskStep, Problem, Problems
from jsig.core.data import TrainingSet
from jsig.core.moments import moments
from jsig.numerics.linalg import ratio
from jsig.steps.contrasts import one_against_rest
from jsig.steps.selection import scores
from jsig.steps.selection.moderation import moderated

NO_DISCOVERY = Problem(
    "no feature passed fdr_filter, so the classifier had only the class sizes to go by",
    only_if_chosen=True,
)
# Beyond this, F is as good as its limit, and the beta function loses its digits in float32.
_MOST_FREEDOM = 1e5


def _f_tail(f: Array, between: Array | float, within: Array) -> Array:
    within = jnp.clip(within, 0.5, _MOST_FREEDOM)
    return betainc(within / 2, between / 2, within / (within + between * jnp.maximum(f, 0)))


def _present(data: TrainingSet) -> Array:
    return (data.class_counts() > 0).sum(dtype=data.weight.dtype)


def _best_of_contrasts(p_value: Array, data: TrainingSet) -> Array:
    """Bonferroni's correction for having taken the class that stands out most."""
    return jnp.minimum(jnp.where(_present(data) > 2, _present(data), 1) * p_value, 1)


def _t(data: TrainingSet) -> Array:
    tail = _f_tail(scores.t_statistic(data) ** 2, 1.0, data.weight.sum() - 2)
    return _best_of_contrasts(tail, data)


def _welch(data: TrainingSet) -> Array:
    pair = one_against_rest(moments(data))
    own, rest = scores.mean_variances(pair)
    share = ratio(own, own + rest, 0.5)
    freedom = ratio(
        1.0, ratio(share**2, pair.count - 1) + ratio((1 - share) ** 2, pair.rest_count - 1)
    )
    squared_t = ratio(pair.gap**2, own + rest, jnp.where(pair.gap != 0, jnp.inf, 0))
    rows = slice(1 if data.n_classes == 2 else None)
    tails = _f_tail(squared_t[rows], 1.0, freedom[rows])
    return _best_of_contrasts(functools.reduce(jnp.minimum, tails), data)


def _f(data: TrainingSet) -> Array:
    return _f_tail(scores.f_statistic(data), _present(data) - 1, moments(data).within_freedom)


def _moderated_t(data: TrainingSet) -> Array:
    freedom = moderated(moments(data)).freedom
    return _f_tail(scores.moderated_t(data) ** 2, _present(data) - 1, freedom)


def _wilcoxon(data: TrainingSet) -> Array:
    return _best_of_contrasts(erfc(scores.wilcoxon(data) / 2**0.5), data)


def _kruskal(data: TrainingSet) -> Array:
    return gammaincc((_present(data) - 1) / 2, jnp.maximum(scores.kruskal_wallis(data), 0) / 2)


# Two-sided, and meaningful only where the feature varies. Pearson's test is Student's.
P_VALUES: dict[str, Callable[[TrainingSet], Float[Array, " p"]]] = {
    "t": _t,
    "welch": _welch,
    "f": _f,
    "moderated_t": _moderated_t,
    "pearson": _t,
    "wilcoxon": _wilcoxon,
    "kruskal": _kruskal,
}


def benjamini_hochberg(
    p_values: Float[Array, " p"], tested: Bool[Array, " p"], rate: Array | float
) -> Bool[Array, " p"]:
    """The step-up rule without a sort: lower the count until that many pass its threshold."""

    def passing(count: Array) -> Array:
        return tested & (p_values * tested.sum() <= rate * count)

    start = (tested.sum() + 1, tested.sum())
    _, count = jax.lax.while_loop(
        lambda counts: counts[1] < counts[0],
        lambda counts: (counts[1], passing(counts[1]).sum()),
        start,
    )
    return passing(count)


class FDRFilter(MaskStep, name="fdr_filter"):
    """Keep the features that differ between classes at a false discovery rate.

    The rule is that of Benjamini and Hochberg (1995), over the features that vary in the
    training rows. If none passes, none is kept, and the output says so. The tests take rows as
    independent, so replicates make them too liberal; validation stays honest.

    Args:
        score: "t", "welch", "f", "moderated_t", "pearson", "wilcoxon" or "kruskal", as in
            `top_k`. With more than two classes, a score that takes the class that stands out
            most has its p-value multiplied by the number of classes.
        rate: The expected share of false discoveries. A grid costs one set of tests.
    """

    score: str = static(default="t", choices=P_VALUES)
    rate: float = hyper(default=0.05, simpler="smaller", range=Range(0, 1, above_low=True))

    @property
    def sorts(self) -> bool:  # type: ignore[override]
        return self.score in scores.BY_RANK

    def fit(self, data: TrainingSet, key: Array) -> Bool[Array, " p"]:
        return benjamini_hochberg(P_VALUES[self.score](data), moments(data).varies, self.rate)

    def problems(self, params: Array) -> Problems:
        return {NO_DISCOVERY: ~params.any()}
