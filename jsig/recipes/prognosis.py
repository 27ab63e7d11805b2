"""Recipes for survival and continuous outcomes alone."""

from jsig.combinators.tune import Tune
from jsig.core.component import Grid
from jsig.core.contracts import Learner
from jsig.core.plans import KFold
from jsig.learners.indices import Compound, SuperPC
from jsig.recipes.filtering import filtered


def compound() -> Learner:
    return filtered((5, 10, 20, 50, 100, 200), Compound(), score="association")


def superpc() -> Learner:
    return Tune(SuperPC(k=Grid(10, 25, 50, 100)), KFold(10))
