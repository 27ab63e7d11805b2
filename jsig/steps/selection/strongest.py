"""Selection by what a learner or a filter makes of them."""

from collections.abc import Sequence
from typing import Any, ClassVar

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from jsig.combinators.chain import Chain
from jsig.core.component import Range, hyper, nested, static, upper_bound
from jsig.core.contracts import EVERY_OUTCOME, Learner, Problem, Problems, Relevance, Step
from jsig.core.data import TrainingSet
from jsig.learners.penalized import Sparse
from jsig.numerics.batching import is_traced
from jsig.steps.selection.subset import Subset, SubsetStep, smallest

NOTHING_USED = Problem("strongest's selector used no feature", only_if_chosen=True)


def require_selector(selector: Any, where: str) -> Any:
    if not isinstance(getattr(selector, "parts", [selector])[-1], Learner | Step):
        raise TypeError(
            f"{where} needs a learner such as jsig.lasso(), or a filter such as jsig.top_k('t'), "
            f"not {selector!r}."
        )
    return selector


def strengths(
    selector: Learner | Step, count: Any, data: TrainingSet, key: Array
) -> tuple[Float[Array, " p"], Problems]:
    """Higher for better features, and minus infinity for those left out.

    A lasso or an elastic net goes down its path until it has `count` features, if that is given.
    """
    *steps, last = getattr(selector, "parts", [selector])
    if isinstance(last, Step):
        last, steps = InOrder(), [*steps, last]
    is_sized = isinstance(last, Sparse) and count is not None
    whole = Chain(*steps, last.sized(count) if is_sized else last)
    params = whole.fit(data, key)
    used, _, importance, _ = whole.relevance(params, data.features)
    found = whole.problems(params).items()
    problems = {problem: count for problem, count in found if not problem.only_if_chosen}
    return jnp.where(used, importance, -jnp.inf), problems


class InOrder(Learner):
    """Stands behind a filter, whose columns come best first, and predicts nothing."""

    outcomes: ClassVar[tuple[str, ...]] = EVERY_OUTCOME

    def takes_covariates(self) -> bool:
        return True

    def fit(self, data: TrainingSet, key: Array) -> Array:
        return jnp.zeros(data.outcome.n_scores)

    def scores(self, params: Array, features: Any) -> Array:
        return jnp.broadcast_to(params, (len(features.values), len(params)))

    def relevance(self, params: Array, features: Any) -> Relevance:
        return Relevance.of(features.mask, 1 / (1 + jnp.arange(features.width, dtype=float)))


class Strongest(SubsetStep, name="strongest"):
    """Keep the `k` features that weigh most with a learner: the selection of a `panel`.

    A `lasso` or an `elastic_net` goes down its path until it has `k` features, whatever its own
    penalty. It is fitted beside the features that must be in, so that it adds what they lack.

    Args:
        selector: A learner with feature weights, or a filter that ranks, such as `top_k`.
        k: How many to keep, those of `include` among them. There are fewer if it finds no more.
            None keeps all that it used at its own settings, for a sparse one such as `pam`.
        include: Features that must be in: names, or positions in an array.
        exclude: Features that must stay out.
        max_k: The largest `k`; needed only when `k` is a traced value.
    """

    selector: Any = nested(require_selector)
    k: int | None = hyper(default=5, simpler="smaller", range=Range(1, integer=True, or_none=True))
    include: Sequence[Any] = static(default=(), kw_only=True)
    exclude: Sequence[Any] = static(default=(), kw_only=True)
    max_k: int = upper_bound("k")
    # Those of `include` and then of `exclude`, which the verbs look up.
    positions: tuple[int, ...] | None = static(default=None, kw_only=True, repr=False)

    outcomes: ClassVar[tuple[str, ...]] = EVERY_OUTCOME

    def __post_init__(self) -> None:
        for field in ("include", "exclude"):
            names = [given] if isinstance(given := vars(self)[field], str) else given
            vars(self)[field] = tuple(dict.fromkeys(np.array(list(names), object).tolist()))
        super().__post_init__()
        if both := set(self.include) & set(self.exclude):
            raise ValueError(f"{both.pop()!r} cannot be both in and out.")
        if self.k is not None and len(self.include) > (
            smallest(self.k) if not is_traced(self.k) else self.max_k
        ):
            raise ValueError(f"{len(self.include)} features must be in, so k cannot be smaller.")

    @property
    def named_features(self) -> tuple[Any, ...]:
        return (*self.include, *self.exclude)

    def fit(self, data: TrainingSet, key: Array) -> Subset:
        features = data.features
        named: Any = np.array(self.positions or self.named_features, int)
        forced = named[: len(self.include)]
        data = data.with_features(features.masked(~jnp.isin(jnp.arange(features.width), named)))
        if len(forced):
            beside = [] if features.covariates is None else [features.covariates]
            data = data.with_covariates(jnp.hstack([*beside, features.take(forced).dense()]))
        wanted = None if self.k is None else jnp.maximum(self.k - len(forced), 1)
        scores, problems = strengths(self.selector, wanted, data, key)
        scores = scores.at[forced].set(jnp.inf)
        if self.k is not None:
            return Subset.best(scores, self.k, self.max_k)._replace(problems=problems)
        keep = scores > -jnp.inf
        return Subset(None, keep, problems | {NOTHING_USED: ~keep.any()})
