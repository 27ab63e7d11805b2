"""Recipes for trees, ensembles and recursive feature elimination."""

from jsig.combinators.calibration import Calibrate
from jsig.combinators.chain import Chain
from jsig.combinators.tune import Tune
from jsig.core.component import Grid
from jsig.core.contracts import Learner
from jsig.core.plans import KFold
from jsig.learners.ensembles.adaboost import AdaBoost
from jsig.learners.ensembles.bagging import Bagging
from jsig.learners.ensembles.forest import Forest
from jsig.learners.ensembles.logitboost import BagBoost, LogitBoost
from jsig.learners.svm import SVM
from jsig.learners.tree import Tree
from jsig.steps.preprocessing.scaling import Standardize
from jsig.steps.selection.filters import TopK
from jsig.steps.selection.recursive import RFE

_GENES = 200
_ROUNDS = (10, 25, 50, 100)


def tree() -> Learner:
    return Tune(Tree(max_depth=Grid(1, 2, 3, 4, 5), smoothing=0.05), KFold(10))


def bagging() -> Learner:
    return Calibrate(Chain(TopK("f", k=_GENES), Bagging(Tree(), bags=100)), keep_labels=True)


def forest() -> Learner:
    return Forest(500, calibrate=True)


def adaboost() -> Learner:
    return Tune(Chain(TopK("f", k=_GENES), AdaBoost(rounds=Grid(_ROUNDS))), KFold(10))


def logitboost() -> Learner:
    return Tune(LogitBoost(rounds=Grid(_ROUNDS), genes=_GENES), KFold(10))


def bagboost() -> Learner:
    return Calibrate(BagBoost(rounds=100, genes=_GENES), keep_labels=True)


def svm_rfe() -> Learner:
    return Tune(Chain(Standardize(), RFE(SVM(), k=Grid(8, 16, 32, 64, 128, 256)), SVM()), KFold(10))
