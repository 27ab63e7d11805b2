"""JCFO against a NumPy loop, the Gaussian process against scikit-learn, the RVM against fastrvm.

Peers get jsig's splits and a process for each core. fastrvm is the faster of the two RVM packages;
the other is sklearn-rvm. Name some of jcfo, gp and rvm to run only those.
"""

import argparse
import warnings

import harness
import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from scipy import linalg, special


def wisconsin():
    table = pd.read_csv(harness.DATA / "benchmarks" / "wisconsin_diagnostic.csv")
    return table.iloc[:, :-1].to_numpy(), (table.diagnosis == "malignant").to_numpy(int)


def validate(name, x, y, repeats):
    import jsig

    learner = {"jcfo": jsig.jcfo(), "gp": jsig.gp(), "rvm": jsig.rvm(kernel="rbf")}[name]
    plan = jsig.loo() if name == "jcfo" else jsig.kfold(10, repeats=repeats)
    result = jsig.cross_validate(learner, x, y, plan)
    return result.splits, result.error


def standardized(x, train):
    x = x[:, np.ptp(x[train], axis=0) > 0]
    return (x - x[train].mean(axis=0)) / x[train].std(axis=0)


def numpy_jcfo(x, y, train, test, narrows):
    """jsig's updates at its defaults, in float32 and with symmetric products where they apply.

    With `narrows` it also drops the genes whose scale has vanished, as jsig does.
    """
    x = standardized(x, train)
    x, new, signs = x[train], x[test], (2 * y[train] - 1).astype(x.dtype)
    identity = np.eye(len(x), dtype=x.dtype)

    def solve(gram, right):
        return linalg.lapack.sposv(identity + gram, right, overwrite_a=True)[1]

    def gram_of(weights):
        scaled = x * np.sqrt(weights)
        return scaled @ scaled.T

    def ridge(gram, variance, slope):
        scaled = gram * np.sqrt(variance)
        return np.sqrt(variance) * solve(scaled.T @ scaled, np.sqrt(variance) * slope)

    def residual(latent):
        return signs * (2 / np.pi) ** 0.5 / special.erfcx(-signs * latent / 2**0.5)

    def pruned(values):
        return values * (np.abs(values) >= 1e-6 * np.abs(values).max())

    def value(b, beta, scales, latent):
        return np.abs(beta).sum() + scales.sum() - special.log_ndtr(signs * latent).sum()

    def backtrack(trial, state):
        before = value(*state)
        tried = (trial(0.5**halvings) for halvings in range(13))
        return next((found for found in tried if value(*found) <= before), state)

    def step_in_beta(b, beta, scales, latent):
        gram, r = gram_of(scales), residual(latent)
        step = ridge(gram, np.abs(beta), gram @ r - np.sign(beta))

        def trial(share):
            moved, intercept = pruned(beta + share * step), b + share * r.mean()
            return intercept, moved, scales, intercept + gram @ moved

        return backtrack(trial, (b, beta, scales, latent))

    def step_in_scales(b, beta, scales, latent):
        r = residual(latent)
        factor, along = np.stack([beta, r]) @ x
        variance = scales / (1 + np.maximum(-factor * along, 0))
        slope = factor * along - 1
        solved = solve(gram_of(factor**2 * variance), x @ (factor * variance * slope))
        step = variance * (slope - factor * (solved @ x))

        def trial(share):
            moved = pruned(np.maximum(scales + share * step, scales / 10))
            return b + share * r.mean(), beta, moved, b + share * r.mean() + x @ (moved * factor)

        return backtrack(trial, (b, beta, scales, latent))

    scales = np.full(x.shape[1], 1 / x.shape[1], x.dtype)
    gram = gram_of(scales)
    beta = ridge(gram, np.ones_like(signs), gram @ signs)
    b, latent = signs.mean(), signs.mean() + gram @ beta
    for _ in range(50):
        b, beta, scales, latent = step_in_scales(*step_in_beta(b, beta, scales, latent))
        if narrows and np.count_nonzero(scales) < 0.75 * len(scales):
            x, new, scales = x[:, scales > 0], new[:, scales > 0], scales[scales > 0]
    return b + new @ (scales * (beta @ x)) > 0


def scikit_learn_gp(x, y, train, test):
    """The same model, bounds and starting point as jsig's."""
    from sklearn.gaussian_process import GaussianProcessClassifier, kernels

    x = standardized(x, train)
    length, *bounds = np.sqrt(x.shape[1] / 2 / np.array([0.25, 1e3, 1e-4]))
    kernel = kernels.ConstantKernel(4.0, (1e-3, 1e4)) * kernels.RBF(length, bounds)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about settings that end at their bounds
        return GaussianProcessClassifier(kernel).fit(x[train], y[train]).predict(x[test])


def fastrvm_rvm(x, y, train, test):
    from fastrvm import RVC

    # Without an intercept, which is its default, it is faster and errs less.
    x = standardized(x, train)
    return RVC(gamma="auto", n_jobs=1).fit(x[train], y[train]).predict(x[test])


def run_peer(predict, x, y, splits, *options):
    def over(parallel, some):
        return parallel(delayed(predict)(x, y, *split, *options) for split in some)

    few = np.unique(y, return_index=True)[1]
    with Parallel(harness.CORES) as parallel:
        over(parallel, [(np.union1d(few, np.arange(20)), few)] * 4)  # starts the workers
        found, seconds = harness.timed(over, parallel, splits)
    truth = np.concatenate([y[test] for _, test in splits])
    return np.mean(np.concatenate(found) != truth), seconds


def comparisons(names=("jcfo", "gp", "rvm")):
    golub, veer, breast = harness.golub(), harness.veer(), wisconsin()
    narrow_golub = golub[0].astype(np.float32), golub[1]
    numpy_loops = {"NumPy": (numpy_jcfo, False), "NumPy, dropping genes too": (numpy_jcfo, True)}
    gp, rvm = {"scikit-learn": (scikit_learn_gp,)}, {"fastrvm": (fastrvm_rvm,)}
    for name, work, (x, y), repeats, peers in [
        ("jcfo", "Linear JCFO, leave-one-out, Golub", narrow_golub, 1, numpy_loops),
        ("gp", "Gaussian process, 10 x 10 folds, Golub", golub, 10, gp),
        ("gp", "Gaussian process, 10 x 10 folds, van 't Veer", veer, 10, gp),
        ("gp", "Gaussian process, 10 folds, Wisconsin", breast, 1, gp),
        ("rvm", "RVM with an RBF kernel, 10 x 3 folds, Golub", golub, 3, rvm),
        ("rvm", "RVM with an RBF kernel, 10 x 3 folds, van 't Veer", veer, 3, rvm),
        ("rvm", "RVM with an RBF kernel, 10 x 3 folds, Wisconsin", breast, 3, rvm),
    ]:
        if name not in names:
            continue
        ours = harness.measure(validate, name, x, y, repeats, calls=3)
        splits, error = ours.answer
        for peer, (predict, *options) in peers.items():
            peer_error, seconds = run_peer(predict, x, y, splits, *options)
            agreement = f"error {error:.3f} and {peer_error:.3f}"
            # The RVM's evidence has many local maxima, so two programs agree only within noise.
            mean = (error + peer_error) / 2
            allowed = 2 * np.sqrt(mean * (1 - mean) / len(y)) if name == "rvm" else 0.015
            agrees = abs(error - peer_error) < allowed
            yield harness.Comparison(work, ours, peer, seconds, agreement, agrees)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=["jcfo", "gp", "rvm"])
    harness.report(comparisons(parser.parse_args().names))
