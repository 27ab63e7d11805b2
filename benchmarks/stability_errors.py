"""True and false discoveries of `jsig.stable` and its rivals, when one false one is allowed.

    python benchmarks/stability_errors.py [--cohorts N] [--seed N] [METHOD ...]

It needs R with stabs and glmnet, and the Python packages ipss and scikit-learn.
"""

import argparse
import warnings

import harness
import numpy as np

FEATURES, TRUE = 1000, 8
# Patients, the correlation of neighbouring features, and the share of variance that is signal.
SCENARIOS = [(100, 0.5, 0.0), (100, 0.5, 0.5), (100, 0.5, 0.8), (200, 0.5, 0.5), (200, 0.9, 0.7)]


def cohort(patients, correlation, share, rng, features=FEATURES):
    x = rng.normal(size=(patients, features))
    for column in range(1, features):
        x[:, column] = correlation * x[:, column - 1] + np.sqrt(1 - correlation**2) * x[:, column]
    true = np.arange(TRUE) * (features // TRUE)
    signal = x[:, true] @ (rng.choice([-1, 1], TRUE) * rng.uniform(0.5, 1, TRUE))
    y = np.sqrt(share) * signal / signal.std() + np.sqrt(1 - share) * rng.normal(size=patients)
    return x, y, set(true.tolist()) if share else set()


def stable(x, y):
    import jsig

    learner = jsig.chain(jsig.stable(jsig.lasso()), jsig.ridge())
    return jsig.fit(learner, x, y if y.dtype == bool else jsig.continuous(y)).weights.index.tolist()


def stabs(cohorts, family="gaussian", **settings):
    given = [{"x": x, "y": 1.0 * y} for x, y, *_ in cohorts]
    options = {"settings": settings, "family": family, "cores": harness.CORES}
    return harness.run_r("stability_stabs.R", cohorts=given, **options)


def artificial_features(x, y, jobs=None):
    """Stabl's method: shuffled copies as decoys, and the threshold of least estimated FDP."""
    from joblib import Parallel, delayed

    rng, width = np.random.default_rng(0), x.shape[1]
    both = np.hstack([x, rng.permuted(x, axis=0)])
    both = (both - both.mean(axis=0)) / both.std(axis=0)
    penalties = np.abs(both.T @ (y - y.mean())).max() / len(y) * np.geomspace(1, 1 / 30, 30)
    halves = [rng.permutation(len(y))[: len(y) // 2] for _ in range(100)]
    used = Parallel(jobs)(delayed(_used_on_path)(both[h], y[h], penalties) for h in halves)
    frequency, levels = np.mean(used, axis=0).max(axis=1), np.arange(0.1, 1, 0.01)[:, None]
    real, decoys = ((own > levels).sum(axis=1) for own in (frequency[:width], frequency[width:]))
    estimates = (1 + decoys) / real.clip(1)
    return np.flatnonzero((frequency[:width] > levels[estimates.argmin()]) & (estimates.min() < 1))


def _used_on_path(x, y, penalties):
    from sklearn.linear_model import lasso_path

    with warnings.catch_warnings(action="ignore"):
        return lasso_path(x - x.mean(axis=0), y - y.mean(), alphas=penalties)[1] != 0


def integrated_paths(x, y):
    from ipss import ipss

    np.random.seed(0)
    return ipss(x, y, selector="l1", target_fp=1)["selected_features"]


def each(method):
    return lambda cohorts: [method(x, y) for x, y, _ in cohorts]


METHODS = {
    "stable": each(stable),
    "stabs": lambda cohorts: [own["kept"] for own in stabs(cohorts, cutoff=0.75)],
    "Stabl": each(artificial_features),
    "IPSS": each(integrated_paths),
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("methods", nargs="*", default=list(METHODS))
    parser.add_argument("--cohorts", type=int, default=30)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    print(harness.table_head(["Patients", "r", "Signal", "Method", "True", "False", "Empty"]))
    for scenario in SCENARIOS:
        rng = np.random.default_rng(options.seed)
        cohorts = [cohort(*scenario, rng) for _ in range(options.cohorts)]
        for name in options.methods:
            pairs = zip(map(set, METHODS[name](cohorts)), (own[2] for own in cohorts), strict=True)
            counts = np.mean(
                [(len(kept & true), len(kept - true), not kept) for kept, true in pairs], 0
            )
            print(
                harness.table_row([*map(str, scenario), name, *map("{:.2f}".format, counts)]),
                flush=True,
            )
