"""Recipes for the Gaussian classifiers and their kin."""

from jsig.combinators.chain import Chain
from jsig.combinators.tune import Tune
from jsig.core.component import Grid
from jsig.core.contracts import Learner
from jsig.core.plans import KFold
from jsig.learners.centroids import PAM
from jsig.learners.diagonal import DLDA, DQDA, NaiveBayes
from jsig.learners.discriminant import LDA, QDA
from jsig.learners.voting import WeightedVoting
from jsig.steps.preprocessing.scaling import Standardize
from jsig.steps.selection.filters import TopK

_SIZES = (5, 10, 20, 50, 100, 200)


def _filtered(classifier: Learner, score: str = "f", sizes: tuple[int, ...] = _SIZES) -> Learner:
    return Tune(Chain(TopK(score, k=Grid(sizes)), classifier), KFold(10))


def dlda() -> Learner:
    return _filtered(DLDA())


def dqda() -> Learner:
    return _filtered(DQDA())


def lda() -> Learner:
    return _filtered(LDA(shrinkage=Grid(0.1, 0.5, 0.9)), sizes=(5, 10, 20, 50))


def qda() -> Learner:
    return _filtered(QDA(shrinkage=Grid(0.25, 0.5, 0.9)), sizes=(5, 10, 20))


def pam() -> Learner:
    thresholds = Grid([round(step / 29, 3) for step in range(30)])
    return Tune(PAM(threshold=thresholds, relative=True), KFold(10))


def naive_bayes() -> Learner:
    return Tune(Chain(TopK("f", k=Grid(_SIZES)), Standardize(), NaiveBayes()), KFold(10))


def weighted_voting() -> Learner:
    return _filtered(WeightedVoting(), "snr")
