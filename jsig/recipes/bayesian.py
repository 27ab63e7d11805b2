"""Recipes for the Bayesian classifiers. Each of them standardizes its genes itself."""

from jsig.classifiers.bayesian_probit import BayesianProbit
from jsig.classifiers.gaussian_process import GP
from jsig.classifiers.jcfo import JCFO
from jsig.classifiers.sparse_bayes import RVM, SPR
from jsig.core.chain import Chain
from jsig.core.component import Grid
from jsig.core.contracts import Learner
from jsig.core.plans import KFold
from jsig.core.tune import Tune
from jsig.selection.filters import TopK


def _tuned(learner: Learner) -> Learner:
    return Tune(learner, KFold(5), criterion="log_loss")


def _filtered(classifier: Learner) -> Learner:
    return _tuned(Chain(TopK("f", k=Grid(10, 50, 200)), classifier))


def probit() -> Learner:
    return Chain(TopK("f", k=100), BayesianProbit())


def spr() -> Learner:
    return _tuned(SPR(penalty=Grid(0.3, 1, 2, 4, 8, 16)))


def rvm() -> Learner:
    return _filtered(RVM(kernel="linear"))


def gp() -> Learner:
    return _filtered(GP())


def jcfo() -> Learner:
    return _tuned(JCFO(penalty=Grid(0.3, 1, 4, 8, 16, 24), iterations=Grid(5, 20, 50)))
