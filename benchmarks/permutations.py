"""1,000 permutations of nested 10 x 10 t filter + DLDA, against scikit-learn.

The peer is `permutation_test_score` over a grid search, on all cores. It is timed on a few
permutations for each core (`--peer-rounds`), and scaled up.
"""

import argparse

import harness
import numpy as np
from nested_discriminants import SIZES, dlda_search


def permute(x, y, permutations):
    import jsig

    filtered = jsig.chain(jsig.top_k("t", k=jsig.grid(SIZES)), jsig.dlda())
    learner = jsig.tune(filtered, jsig.kfold(10))
    test = jsig.permutation_test(learner, x, y, jsig.kfold(10), permutations=permutations)
    return test.observed, test.null


def scikit_learn(x, y, permutations):
    """The observed error, the permuted ones, and the seconds that the permutations alone took."""
    from sklearn.model_selection import StratifiedKFold, cross_val_score, permutation_test_score

    search, folds = dlda_search(), StratifiedKFold(10, shuffle=True, random_state=0)
    cross_val_score(search, x, y, cv=harness.CORES + 1, n_jobs=-1)  # starts the workers
    # The true labels run first, on one core. Scaled up, that time would count against the peer.
    _, alone = harness.timed(cross_val_score, search, x, y, cv=folds)
    (accuracy, null, _), seconds = harness.timed(
        permutation_test_score, search, x, y, cv=folds, n_permutations=permutations, n_jobs=-1
    )
    return 1 - accuracy, 1 - null, seconds - alone


def comparisons(permutations=1000, peer_rounds=3):
    yield compared("colon", *harness.logged("alon_colon", 1, np.inf), permutations, peer_rounds)
    yield compared("van 't Veer", *harness.veer(), permutations, peer_rounds)


def compared(data, x, y, permutations, peer_rounds):
    ours = harness.measure(permute, x, y, permutations, calls=1)
    error, null = ours.answer
    few = peer_rounds * harness.CORES
    peer_error, peer_null, seconds = scikit_learn(x, y, few)
    # Each side draws its own folds and permutations, so they agree only up to that noise.
    noise = null.std(ddof=1) * np.sqrt(1 / few + 1 / permutations)
    return harness.Comparison(
        f"{permutations:,} permutations of t filter (6 sizes) + DLDA, nested, {data}",
        ours,
        "scikit-learn",
        seconds * permutations / few,
        f"error {error:.3f} and {peer_error:.3f}; "
        f"permuted {null.mean():.3f} and {peer_null.mean():.3f}",
        agrees=abs(error - peer_error) < 0.07 and abs(null.mean() - peer_null.mean()) < 3 * noise,
        scaled=f"from {few} permutations",
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--permutations", type=int, default=1000)
    parser.add_argument("--peer-rounds", type=int, default=3)
    harness.report(comparisons(**vars(parser.parse_args())))
