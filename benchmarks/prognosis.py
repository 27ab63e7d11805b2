"""10-fold cross-validation of recipes for survival and values, against R on the same folds.

Name some rows to run only them. It needs R with glmnet, survival, ranger and jsonlite.
"""

import sys

import harness
import numpy as np
import pandas as pd

FOLDS = 10
PEERS = {
    "lasso": "cv.glmnet",
    "short_lasso": "cv.glmnet, same limits",
    "compound": "survival's coxph.fit",
    "forest": "ranger",
}
# The recipe, the data, and for each peer the outer folds that it is timed on.
WORK = [
    ("lasso", "rosenwald_dlbcl", {"lasso": 10, "short_lasso": 10}),
    ("lasso", "breast_chemo", {"lasso": 2, "short_lasso": 2}),
    ("lasso", "simulated_100", {"short_lasso": 10}),
    ("lasso", "simulated_1000", {"short_lasso": 2}),
    ("lasso", "riboflavin", {"lasso": 10}),
    ("compound", "rosenwald_dlbcl", {"compound": 2}),
    ("compound", "breast_chemo", {"compound": 2}),
    ("forest", "rosenwald_dlbcl", {"forest": 10}),
    ("forest", "riboflavin", {"forest": 10}),
]


def cohort(name):
    """To see how time grows with the patients: of 5,000 genes, ten raise the hazard."""
    import jsig

    if not name.startswith("simulated"):
        return harness.outcome(name)
    patients, rng = int(name.partition("_")[2]), np.random.default_rng(0)
    x = rng.normal(size=(patients, 5000)).round(4)
    death, end = (
        rng.exponential(np.exp(-0.35 * x[:, :10].sum(axis=1))),
        rng.exponential(2, patients),
    )
    return pd.DataFrame(x), jsig.survival(np.minimum(death, end), death < end)


def validate(recipe, x, y):
    import jsig

    return Scores(jsig.cross_validate(jsig.recipe(recipe), x, y, jsig.kfold(FOLDS)))


class Scores:
    """Each fold's test rows and scores, unpacked outside the timing."""

    def __init__(self, result):
        self.result = result

    def __reduce__(self):
        scores = self.result.predictions.filter(["risk", "predicted"]).to_numpy()[:, 0]
        return list, ([(test, scores[test]) for _, test in self.result.splits],)


def figure(y, tests, scores):
    table = y.to_frame()
    if "value" in table:
        misses = table["value"].to_numpy()[np.concatenate(tests)] - np.concatenate(scores)
        return np.sqrt(np.mean(misses**2))
    right = pairs = 0
    for test, own in zip(tests, map(np.array, scores), strict=True):
        time, event = (table[name].to_numpy()[test] for name in ("time", "event"))
        first = event[:, None] & ((time[:, None] < time) | ((time[:, None] == time) & ~event))
        right += (first * (1 + np.sign(own[:, None] - own)) / 2).sum()
        pairs += first.sum()
    return right / pairs


def comparisons(names=(), only=None):
    for recipe, data, peers in WORK:
        peers = {method: folds for method, folds in peers.items() if only in (None, method)}
        if not peers or not {recipe, data} >= set(names):
            continue
        x, y = cohort(data)
        ours, table = harness.measure(validate, recipe, x, y, calls=2), y.to_frame()
        given = {"x": x.to_numpy(), "y": table.iloc[:, 0].to_numpy(), "cores": harness.CORES}
        given |= {"event": table["event"].to_numpy(int)} if "event" in table else {}
        name = "Cox lasso" if recipe == "lasso" and "event" in table else f"`{recipe}`"
        for method, folds in peers.items():
            tests, scores = zip(*ours.answer[:folds], strict=True)
            peer = harness.run_r(
                "prognosis.R", method=method, tests=[t + 1 for t in tests], **given
            )
            own, other = figure(y, tests, scores), figure(y, tests, peer["scores"])
            yield harness.Comparison(
                f"{name}, nested, 10 folds, {data}",
                ours,
                PEERS[method],
                peer["seconds"] * FOLDS / folds,
                f"{'concordance' if 'event' in table else 'RMSE'} {own:.3f} and {other:.3f}",
                agrees=abs(own / other - 1) < 0.1,
                scaled="" if folds == FOLDS else f"from {folds} of {FOLDS} folds",
            )


if __name__ == "__main__":
    harness.report(comparisons(sys.argv[1:]))
