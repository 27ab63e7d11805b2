"""10 x 10 x 10 nested cross-validation: DLDA against scikit-learn, PAM against pamr.

The peers get jsig's outer splits and draw their own inner folds. `--repeats N` times the peers
on the first N of the ten repeats and scales up. pamr needs R with pamr and jsonlite.
"""

import argparse
import itertools
import warnings

import harness
import numpy as np

SIZES = [5, 10, 20, 30, 50, 100]
REPEATS_FOR_PEERS = 1


def validate(name, x, y):
    import jsig

    filtered = jsig.chain(jsig.top_k("t", k=jsig.grid(SIZES)), jsig.dlda())
    learner = jsig.tune(filtered, jsig.kfold(10)) if name == "dlda" else jsig.recipe("pam")
    result = jsig.cross_validate(learner, x, y, jsig.kfold(10, repeats=10))
    return Answer(result)


class Answer:
    """Unpacks the result only when it leaves the timed process."""

    def __init__(self, result):
        self.result = result

    def __reduce__(self):
        table = self.result.predictions
        wrong = (table.label != table.predicted).groupby(table.repeat).mean().to_numpy()
        return tuple, ((self.result.splits, wrong),)


def dlda_search():
    """scikit-learn's counterpart of the tuned t filter and DLDA."""
    from sklearn.base import BaseEstimator, ClassifierMixin
    from sklearn.feature_selection import SelectKBest, f_classif
    from sklearn.model_selection import GridSearchCV, StratifiedKFold
    from sklearn.pipeline import Pipeline

    class DLDA(ClassifierMixin, BaseEstimator):
        """scikit-learn has none. This one checks no input, so it costs the peer almost nothing."""

        def fit(self, x, y):
            self.classes_, count = np.unique(y, return_counts=True)
            means = np.stack([x[y == label].mean(axis=0) for label in self.classes_])
            variance = ((x - means[y]) ** 2).sum(axis=0) / (len(y) - len(means))
            self.coef_ = means / variance
            self.intercept_ = np.log(count) - (self.coef_ * means).sum(axis=1) / 2
            return self

        def predict(self, x):
            return self.classes_[(x @ self.coef_.T + self.intercept_).argmax(axis=1)]

    return GridSearchCV(
        Pipeline([("filter", SelectKBest(f_classif)), ("dlda", DLDA())]),
        {"filter__k": SIZES},
        cv=StratifiedKFold(10, shuffle=True, random_state=0),
    )


def scikit_learn(x, y, splits):
    from sklearn.model_selection import cross_validate

    search = dlda_search()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about genes that clipping made constant
        cross_validate(search, x, y, cv=splits[: harness.CORES], n_jobs=-1)  # starts the workers
        found, seconds = harness.timed(cross_validate, search, x, y, cv=splits, n_jobs=-1)
    sizes = [len(test) for _, test in splits]
    return 1 - np.average(found["test_score"], weights=sizes), seconds


def pamr(x, y, splits):
    tests = [test + 1 for _, test in splits]
    found = harness.run_r("nested_pamr.R", x=x, y=y, tests=tests, cores=harness.CORES)
    return found["error"], found["seconds"]


def comparisons(repeats=REPEATS_FOR_PEERS, names=("dlda", "pam")):
    methods = [
        ("dlda", "t filter (6 sizes) + DLDA, nested", "scikit-learn", scikit_learn),
        ("pam", "Shrunken centroids (30 thresholds), nested", "pamr", pamr),
    ]
    for (name, work, peer, run_peer), data in itertools.product(methods, harness.COHORTS):
        if name not in names:
            continue
        x, y = harness.COHORTS[data]()
        ours = harness.measure(validate, name, x, y, calls=9)
        splits, errors = ours.answer
        peer_error, seconds = run_peer(x, y, splits[: 10 * repeats])
        error = errors[:repeats].mean()
        yield harness.Comparison(
            f"{work}, {data}",
            ours,
            peer,
            seconds * 10 / repeats,
            f"error {error:.3f} and {peer_error:.3f}",
            agrees=abs(error - peer_error) < 0.06 / repeats**0.5,
            scaled="" if repeats == 10 else f"from {repeats} of 10 repeats",
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=REPEATS_FOR_PEERS)
    parser.add_argument("names", nargs="*", default=["dlda", "pam"])
    given = parser.parse_args()
    harness.report(comparisons(given.repeats, given.names))
