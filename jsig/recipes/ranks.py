"""Recipes that need no common scale, for every outcome."""

from jsig.combinators.chain import Chain
from jsig.combinators.tune import Tune
from jsig.core.component import Grid
from jsig.core.contracts import Learner
from jsig.core.plans import KFold
from jsig.learners.penalized import Ridge
from jsig.recipes.standard import lasso
from jsig.steps.preprocessing.distributions import RankSamples
from jsig.steps.selection.orders import PairOrders


def gene_pairs() -> Learner:
    # The pairs were chosen on these rows, so their weights want far more shrinking than it seems.
    model = Chain(PairOrders(k=Grid(1, 3, 9, 27)), Ridge(penalty=Grid(0.03, 0.3, 3.0)))
    return Tune(model, KFold(5), criterion="log_loss")


def rank_lasso() -> Learner:
    return Chain(RankSamples(), lasso())
