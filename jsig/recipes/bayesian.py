"""Recipes for the Bayesian classifiers. Each of them standardizes its genes itself."""

from jsig.combinators.calibration import Calibrate
from jsig.combinators.chain import Chain
from jsig.combinators.tune import Tune
from jsig.core.component import Grid
from jsig.core.contracts import Learner
from jsig.core.plans import KFold
from jsig.learners.bayesian_probit import BayesianProbit
from jsig.learners.gaussian_process import GP
from jsig.learners.jcfo import JCFO
from jsig.learners.sparse_bayes import RVM, SPR
from jsig.recipes.filtering import filtered
from jsig.steps.selection.filters import TopK


def _tuned(learner: Learner) -> Learner:
    return Tune(learner, KFold(5), criterion="log_loss")


def probit() -> Learner:
    return Calibrate(Chain(TopK("f", k=100), BayesianProbit()), keep_labels=True)


def spr() -> Learner:
    return _tuned(SPR(penalty=Grid(0.3, 1, 2, 4, 8, 16)))


def rvm() -> Learner:
    return filtered((10, 50, 200), RVM(kernel="linear"), folds=5, criterion="log_loss")


def gp() -> Learner:
    return filtered((10, 50, 200), GP(), folds=5, criterion="log_loss")


def jcfo() -> Learner:
    joint = JCFO(penalty=Grid(0.3, 1, 4, 8, 16, 24), iterations=Grid(5, 20, 50))
    return _tuned(Chain(TopK("f", k=500), joint))
