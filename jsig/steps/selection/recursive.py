"""Recursive feature elimination."""

from typing import ClassVar

import jax.numpy as jnp
from jaxtyping import Array

from jsig.combinators.inner import cached_for
from jsig.core.component import COUNT, POSITIVE, hyper, nested, static, upper_bound
from jsig.core.contracts import EVERY_OUTCOME, Learner, Problem, Problems, require_learner
from jsig.core.data import TrainingSet
from jsig.core.moments import moments
from jsig.learners.kernels import Basis, LinearKernel
from jsig.learners.svm import SVM, SVM_NOT_CONVERGED
from jsig.steps.selection.elimination import Ranker, eliminate, gram_ranker
from jsig.steps.selection.subset import Subset, SubsetStep, smallest

# Neighbours in a ranking differ by about 1 / count. Weights that err by as much swap them at the
# cut, and each later round builds on the swap, until rounding has chosen the genes.
_SHARE_OF_A_GAP = 0.01

NO_WEIGHTS = Problem(
    "rfe's learner gave every feature the same importance, so their order decided. "
    "Give it one with feature weights, such as jsig.svm(), or use jsig.backward_elimination"
)


class RFE(SubsetStep, name="rfe"):
    """Recursive feature elimination: fit, drop the least important features, and fit again.

    With `jsig.svm()` this is SVM-RFE (Guyon, Weston, Barnhill and Vapnik 2002): a linear kernel
    drops the smallest weights, and any other the features that change the margin least. Other
    learners are judged by the importance in `Signature.weights`. Standardize first.

    Args:
        learner: What to fit in each round. The classifier after this step is a separate one.
        k: How many to keep. A grid costs one elimination run, not one for each value.
        step: How many to drop in a round or, below 1, what share of those that remain; the
            default halves them. (scikit-learn takes a share of the first number instead.)
        max_k: The largest `k`; needed only when `k` is a traced value.
    """

    learner: Learner = nested(require_learner)
    k: int = hyper(default=50, simpler="smaller", range=COUNT)
    step: float = static(default=0.5, range=POSITIVE, kw_only=True)
    max_k: int = upper_bound("k")
    min_k: int = static(default=None, range=COUNT, kw_only=True, repr=False)

    outcomes: ClassVar[tuple[str, ...]] = EVERY_OUTCOME

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.step > 1 and self.step % 1:
            raise ValueError(f"rfe's step must be below 1 or a whole number, not {self.step!r}.")
        vars(self)["min_k"] = min(smallest(self.k), self.min_k or self.max_k)

    def fit(self, data: TrainingSet, key: Array) -> Subset:
        mask = data.features.mask
        ranking, problems = eliminate(
            self._ranker(data, key), mask, self.step, self.min_k, self.max_k
        )
        within = jnp.arange(len(ranking)) < jnp.minimum(self.k, mask.sum())
        return Subset(ranking, within & moments(data).varies[ranking], problems)

    def _ranker(self, data: TrainingSet, key: Array) -> Ranker:
        learner, mask = self.learner, data.features.mask
        if type(learner) is SVM and isinstance(learner.kernel, LinearKernel):

            def solve(gram: Array, count: Array) -> tuple[Array, Problems]:
                dual, _, converged = learner.multipliers(gram, data, _SHARE_OF_A_GAP / count)
                return dual, {SVM_NOT_CONVERGED: ~converged.all()}

            return gram_ranker(Basis.of(data, centred=True).rows, mask, solve)

        features = cached_for(learner, data).features

        def weigh(_: None, kept: Array) -> tuple[None, Array, Problems]:
            remaining = features.masked(kept)
            params = learner.fit(data.with_features(remaining), key)
            importance = learner.relevance(params, remaining).importance
            all_alike = ((importance == importance.max()) | ~mask).all()
            at_first = (kept == mask).all() & (mask.sum() > self.min_k)
            return None, importance, learner.problems(params) | {NO_WEIGHTS: all_alike & at_first}

        return Ranker(weigh)
