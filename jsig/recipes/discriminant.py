"""Recipes for the Gaussian classifiers and their kin."""

from jsig.combinators.tune import Tune
from jsig.core.component import Grid
from jsig.core.contracts import Learner
from jsig.core.plans import KFold
from jsig.learners.centroids import PAM
from jsig.learners.diagonal import DLDA, DQDA, NaiveBayes
from jsig.learners.discriminant import LDA, QDA
from jsig.learners.voting import WeightedVoting
from jsig.recipes.filtering import filtered
from jsig.steps.preprocessing.scaling import Standardize

_SIZES = (5, 10, 20, 50, 100, 200)


def dlda() -> Learner:
    return filtered(_SIZES, DLDA())


def dqda() -> Learner:
    return filtered(_SIZES, DQDA())


def lda() -> Learner:
    return filtered((5, 10, 20, 50), LDA(shrinkage=Grid(0.1, 0.5, 0.9)))


def qda() -> Learner:
    return filtered((5, 10, 20), QDA(shrinkage=Grid(0.25, 0.5, 0.9)))


def pam() -> Learner:
    thresholds = Grid([round(step / 29, 3) for step in range(30)])
    return Tune(PAM(threshold=thresholds, relative=True), KFold(10))


def naive_bayes() -> Learner:
    return filtered(_SIZES, Standardize(), NaiveBayes())


def weighted_voting() -> Learner:
    return filtered(_SIZES, WeightedVoting(), score="snr")
