"""10 x 10-fold cross-validation on Golub: boosting, SVM-RFE and forward selection.

The peers get jsig's splits and spread them over the cores. They are timed on the first few and
scaled up, and their answers are compared with jsig's on those. Name some of the comparisons to
run only them.
"""

import itertools
import sys

import harness
import numpy as np

FOLDS = 100
SHORTLIST = 200


def learner(name):
    import jsig

    def svm_rfe(step):
        return jsig.chain(jsig.standardize(), jsig.rfe(jsig.svm(), k=64, step=step), jsig.svm())

    bayes = jsig.naive_bayes()
    forward = jsig.forward_selection(bayes, k=5, plan=jsig.kfold(5))
    return {
        "adaboost": jsig.adaboost(rounds=100),
        "rfe": svm_rfe(100),
        "halving": svm_rfe(0.5),
        "forward": jsig.chain(jsig.top_k("f", k=SHORTLIST), forward, bayes),
    }[name]


def validate(name, x, y):
    import jsig

    return Answer(jsig.cross_validate(learner(name), x, y, jsig.kfold(10, repeats=FOLDS // 10)))


class Answer:
    """Unpacks the splits and the predicted labels of each repeat, outside the timing."""

    def __init__(self, result):
        self.result = result

    def __reduce__(self):
        predicted = self.result.predictions.predicted.to_numpy(int).reshape(FOLDS // 10, -1)
        return tuple, ((self.result.splits, predicted),)


def peer(name):
    from sklearn.ensemble import AdaBoostClassifier
    from sklearn.feature_selection import RFE, SelectKBest, SequentialFeatureSelector
    from sklearn.naive_bayes import GaussianNB
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler
    from sklearn.svm import SVC

    def svm_rfe(*selectors):
        return make_pipeline(StandardScaler(), *selectors, SVC(kernel="linear"))

    # At its default tolerance, where the solver stops decides between genes that nearly tie.
    ranker = SVC(kernel="linear", tol=1e-6)

    def down_to(size, step):
        return RFE(ranker, n_features_to_select=size, step=step)

    class Halving(RFE):
        """scikit-learn's steps are all of one size, so halving takes a loop."""

        def fit(self, x, y):
            kept = np.arange(x.shape[1])
            while len(kept) > 64:
                weights = ranker.fit(x[:, kept], y).coef_[0]
                kept = kept[np.argsort(-np.abs(weights))[: max((len(kept) + 1) // 2, 64)]]
            self.support_ = np.isin(np.arange(x.shape[1]), kept)
            return self

    forward = SequentialFeatureSelector(GaussianNB(), n_features_to_select=5, cv=5)
    return {
        "adaboost": AdaBoostClassifier(n_estimators=100),
        "rfe": svm_rfe(down_to(64, 100)),
        "halving": svm_rfe(Halving(SVC())),
        "forward": make_pipeline(SelectKBest(k=SHORTLIST), forward, GaussianNB()),
    }[name]


def peer_fold(name, x, y, train, test):
    import warnings

    with warnings.catch_warnings(action="ignore"):  # about genes that clipping made constant
        fitted = peer(name).fit(x[train], y[train])
    if name == "adaboost" and len(fitted.estimators_) < 100:
        raise SystemExit("scikit-learn stopped early, so its time is not that of 100 rounds.")
    return fitted.predict(x[test])


def scikit_learn(name, x, y, splits):
    from joblib import Parallel, delayed

    with Parallel(n_jobs=harness.CORES) as parallel:
        parallel(delayed(peer_fold)("halving", x, y, *split) for split in splits[: harness.CORES])
        return harness.timed(parallel, [delayed(peer_fold)(name, x, y, *own) for own in splits])


# The work, the folds that scikit-learn is timed on, and the share of labels that must agree.
WORK = {
    "adaboost": ("AdaBoost, 100 stumps, 4 labels flipped", 4, 0.9),
    # Over 135 rounds, a change of the data by 1e-7 gives scikit-learn itself other genes.
    "rfe": ("SVM-RFE to 64 genes, 100 a round", 10, 0.8),
    "halving": ("SVM-RFE to 64 genes by halving", 100, 0.97),
    "forward": (f"Forward selection of 5 in {SHORTLIST} genes, naive Bayes", 2, 0.75),
}


def comparisons(names=tuple(WORK)):
    for name, data in itertools.product(names, ["Golub", "van 't Veer"]):
        (work, folds, least), (x, labels) = WORK[name], harness.COHORTS[data]()
        # In some folds one stump parts Golub's classes, and scikit-learn would stop there.
        y = labels ^ (np.arange(len(labels)) % 18 == 0) if name == "adaboost" else labels
        ours = harness.measure(validate, name, x, y, calls=2)
        splits, predicted = ours.answer
        theirs, seconds = scikit_learn(name, x, y, splits[:folds])
        own = [predicted[fold // 10, test] for fold, (_, test) in enumerate(splits[:folds])]
        same = np.concatenate(own) == np.concatenate(theirs)
        yield harness.Comparison(
            f"{work}, {data}",
            ours,
            "scikit-learn",
            seconds * FOLDS / folds,
            f"{same.sum()} of {len(same)} labels equal",
            agrees=same.mean() >= least,
            scaled="" if folds == FOLDS else f"from {folds} folds",
        )


if __name__ == "__main__":
    harness.report(comparisons(sys.argv[1:] or tuple(WORK)))
