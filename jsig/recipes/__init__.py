"""Ready learners with sound defaults. Listing them imports none, and so does not wait for JAX."""

from __future__ import annotations

import difflib
import functools
import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from jsig.core.contracts import Learner

# Each module has a function for each of its recipes.
_FAMILIES = {
    "discriminant": {
        "dlda": "Diagonal linear discriminant on the best features by F; their number is tuned.",
        "dqda": "Diagonal discriminant with a variance per class; the number of features is tuned.",
        "lda": "Linear discriminant; the number of features and the shrinkage are tuned.",
        "qda": "Quadratic discriminant; the number of features and the shrinkage are tuned.",
        "pam": "Nearest shrunken centroids; the threshold is tuned over 30 values.",
        "naive-bayes": "Gaussian naive Bayes on standardized features; their number is tuned.",
        "weighted-voting": "Golub's weighted voting by signal-to-noise; the number of features is tuned.",
    },
    "standard": {
        "kernel-naive-bayes": "Naive Bayes with kernel densities; the number of features is tuned.",
        "gmm": "A Gaussian mixture for each class; the numbers of features and components are tuned.",
        "knn": "Nearest neighbours on standardized features; the numbers of features and neighbours are tuned.",
        "logistic": "Barely penalized logistic regression on a few features; their number is tuned.",
        "probit-regression": "Barely penalized probit regression on a few features; their number is tuned.",
        "ridge": "L2 logistic, Cox or least-squares regression; the penalty is tuned over 30 values.",
        "lasso": "The same with L1, which selects features; the penalty is tuned along its path.",
        "elastic-net": "The same with half L1 and half L2; the penalty is tuned along its path.",
        "pls": "Partial least squares, or PLS-DA, with VIP; the number of components is tuned.",
        "sparse-pls": "The same with few features in each component; their number is tuned too.",
        "svm": "Linear support vector machine; the number of features and the cost are tuned.",
        "svm-rbf": "Support vector machine with an RBF kernel; features, cost and width are tuned.",
        "mlp": "A small neural network, stopped early; the number of features is tuned.",
    },
    "ensembles": {
        "svm-rfe": "Linear SVM on features found by recursive elimination; their number is tuned.",
        "tree": "A classification tree on all features; its depth is tuned.",
        "bagging": "100 bagged trees on the best 200 features by F.",
        "forest": "A random forest of 500 trees on all features.",
        "adaboost": "AdaBoost of stumps on the best 200 features by F; the number of rounds is tuned.",
        "logitboost": "LogitBoost of stumps on the best 200 features by rank; the number of rounds is tuned.",
        "bagboost": "BagBoosting: 100 rounds of 50 bagged stumps on the best 200 features by rank.",
    },
    "bayesian": {
        "probit": "Bayesian probit regression on the factors of the best 100 features, with credible intervals.",
        "spr": "Sparse probit regression on all features; the penalty is tuned.",
        "rvm": "Relevance vector machine with a linear kernel; the number of features is tuned.",
        "gp": "Gaussian process with a learned RBF kernel; the number of features is tuned.",
        "jcfo": "Linear JCFO on the best 500 features; the penalty and the iterations are tuned.",
    },
    "ranks": {
        "gene-pairs": "Ridge on which of two features is higher, for one sample on any scale; the pairs are tuned.",
        "rank-lasso": "The lasso on each feature's rank within its sample, for one sample on any scale.",
    },
    "prognosis": {
        "compound": "The sum of the best features, each times its own slope; their number is tuned.",
        "superpc": "Regression on the first principal component of the best features; their number is tuned.",
    },
}
SUMMARIES = {name: text for family in _FAMILIES.values() for name, text in family.items()}


def recipe(name: str) -> Learner:
    """A learner with whatever scaling, selection and inner tuning its method needs.

    Printing it shows the code that builds it, to copy and change. `jsig learners` lists the
    names. Logs and per-sample scaling depend on the platform, so they are left to you:
    `jsig.chain(jsig.log(), jsig.recipe("pam"))`.
    """
    known = recipe_name(name)
    family = next(module for module, names in _FAMILIES.items() if known in names)
    return getattr(importlib.import_module(f"{__name__}.{family}"), known.replace("-", "_"))()


def recipe_name(name: str) -> str:
    known = str(name).strip().lower().replace("_", "-")
    if known not in RECIPES:
        close = difflib.get_close_matches(known, RECIPES, n=1)
        guess = f" Did you mean {close[0]!r}?" if close else ""
        raise ValueError(f"There is no recipe {name!r}.{guess} The recipes: {', '.join(RECIPES)}.")
    return known


RECIPES = {name: functools.partial(recipe, name) for name in SUMMARIES}
