"""One learner and one cohort for all these tests, and the same learner in plain NumPy."""

import numpy as np
from scipy import stats

import jsig
from tests import cohorts

X, Y = cohorts.gaussian(shift=1.0)
K = 4
LEARNER = jsig.chain(jsig.top_k("t", k=K), jsig.dlda())
PLAN = jsig.kfold(3, repeats=2)


def ranking(train, x=X, y=Y):
    """Genes from the best down, on the rows `train`, which may repeat."""
    x, y = x[train], y[train]
    return np.argsort(-np.abs(stats.ttest_ind(x[y == 0], x[y == 1]).statistic))


def missed(train, genes=None, x=X, y=Y):
    """Whether DLDA on the rows `train` misclassifies each row of the cohort."""
    x = x[:, ranking(train, x, y)[:K] if genes is None else genes]
    means = np.stack([x[train][y[train] == label].mean(axis=0) for label in (0, 1)])
    variance = ((x[train] - means[y[train]]) ** 2).sum(axis=0) / (len(train) - 2)
    distance = ((x[:, None] - means) ** 2 / variance).sum(axis=2)
    return (distance / 2 - np.log(np.bincount(y[train]))).argmin(axis=1) != y


def error(splits, ranks=slice(K)):
    """Of the genes with these ranks in each training set."""
    return np.concatenate([missed(a, ranking(a)[ranks])[b] for a, b in splits]).mean()
