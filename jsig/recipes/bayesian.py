"""Recipes for the Bayesian classifiers. Each of them standardizes its genes itself."""

from collections.abc import Callable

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
    """Bayesian probit regression on the factors of the best 100 genes, with credible intervals."""
    return Chain(TopK("f", k=100), BayesianProbit())


def spr() -> Learner:
    """Sparse probit regression on all genes; the penalty is tuned."""
    return _tuned(SPR(penalty=Grid(0.3, 1, 2, 4, 8, 16)))


def rvm() -> Learner:
    """Relevance vector machine with a linear kernel; the number of genes is tuned."""
    return _filtered(RVM(kernel="linear"))


def gp() -> Learner:
    """Gaussian process with a learned RBF kernel; the number of genes is tuned."""
    return _filtered(GP())


def jcfo() -> Learner:
    """Linear JCFO, with a scale for every gene; the penalty and the iterations are tuned."""
    return _tuned(JCFO(penalty=Grid(0.3, 1, 4, 8, 16, 24), iterations=Grid(5, 20, 50)))


RECIPES: dict[str, Callable[[], Learner]] = {
    "probit": probit,
    "spr": spr,
    "rvm": rvm,
    "gp": gp,
    "jcfo": jcfo,
}
