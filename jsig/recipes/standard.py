"""Recipes for regression, support vector machines, neighbours, densities and the network."""

from collections.abc import Callable

import numpy as np

from jsig.combinators.tune import Tune
from jsig.core.component import Grid
from jsig.core.contracts import Learner
from jsig.core.plans import KFold
from jsig.learners.densities import GMM, KernelNaiveBayes
from jsig.learners.kernels import RBFKernel
from jsig.learners.neighbours import KNN
from jsig.learners.network import MLP
from jsig.learners.penalized import ElasticNet, Lasso, Ridge
from jsig.learners.pls import PLS, SparsePLS
from jsig.learners.regression import LogisticRegression, ProbitRegression
from jsig.learners.svm import SVM
from jsig.recipes.filtering import filtered
from jsig.steps.preprocessing.scaling import Standardize


def _path(learner: Callable[..., Learner], smallest: float = 0.01) -> Learner:
    shares = Grid([float(f"{share:.2g}") for share in np.geomspace(1, smallest, 30)])
    return Tune(learner(penalty=shares, relative=True), KFold(10), criterion="log_loss")


def ridge() -> Learner:
    return _path(Ridge, smallest=1e-4)


def lasso() -> Learner:
    return _path(Lasso)


def elastic_net() -> Learner:
    return _path(ElasticNet)


# A handful of top genes often separates the training rows, so these two keep a slight penalty.
def logistic() -> Learner:
    return filtered((1, 2, 3, 5, 10), LogisticRegression(penalty=0.01))


def probit_regression() -> Learner:
    return filtered((1, 2, 3, 5, 10), ProbitRegression(penalty=0.01))


def pls() -> Learner:
    return Tune(PLS(Grid(1, 2, 3, 4, 5, 6, 8, 10)), KFold(10))


def sparse_pls() -> Learner:
    return Tune(SparsePLS(Grid(1, 2, 3, 4, 5), k=Grid(3, 10, 30, 100)), KFold(10))


def svm() -> Learner:
    return filtered((10, 30, 100, 300, 1000), Standardize(), SVM(c=Grid(0.001, 0.01, 0.1, 1.0)))


def svm_rbf() -> Learner:
    machine = SVM(c=Grid(1.0, 10.0), kernel=RBFKernel(gamma=Grid(0.1, 0.3, 1.0)))
    return filtered((10, 30, 100, 300), Standardize(), machine)


def knn() -> Learner:
    return filtered(
        (10, 20, 50, 100, 200), Standardize(), KNN(k=Grid(1, 3, 5, 7, 9), smoothing=0.05)
    )


def gmm() -> Learner:
    return filtered((5, 10, 20, 50), GMM(components=Grid(1, 2, 3)))


def kernel_naive_bayes() -> Learner:
    return filtered((5, 10, 20, 50), KernelNaiveBayes())


def mlp() -> Learner:
    return filtered((10, 50, 200), MLP(), criterion="log_loss")
