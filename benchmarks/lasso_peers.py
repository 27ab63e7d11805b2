"""10 x 10 x 10 nested cross-validation of the logistic lasso, with 100 penalties, against
cv.glmnet, adelie and skglm.

The peers get the first few of jsig's outer splits, and are scaled up. adelie needs NumPy 1, so
PEER_PYTHON names the Python of an environment that has it and skglm.
"""

import os
import sys

import harness
import nested_standard

OUTER_FOLDS = {"cv.glmnet": 10, "adelie": 4, "skglm": 2}


def run_peer(name, x, y, splits):
    if name == "cv.glmnet":
        return nested_standard.glmnet(1, x, y, splits)
    python = os.environ.get("PEER_PYTHON", sys.executable)
    given = {"x": x, "y": y, "tests": [test for _, test in splits], "cores": harness.CORES}
    found = harness.run_script(python, "lasso_in_python.py", method=name, **given)
    return found["error"], found["seconds"]


def comparisons(peers=tuple(OUTER_FOLDS)):
    for data, read in harness.COHORTS.items():
        x, y = read()
        ours = harness.measure(nested_standard.validate, "lasso", x, y, calls=2)
        for peer in peers:
            splits, wrong = (part[: OUTER_FOLDS[peer]] for part in ours.answer)
            patients = sum(len(test) for _, test in splits)
            error, (other, seconds) = wrong.sum() / patients, run_peer(peer, x, y, splits)
            yield harness.Comparison(
                f"L1 logistic path (100 penalties), nested, {data}",
                ours,
                peer,
                seconds * 100 / len(splits),
                f"error {error:.3f} and {other:.3f}",
                agrees=abs(error - other) < 2.5 / patients,
                scaled=f"from {len(splits)} of 100 folds",
            )


if __name__ == "__main__":
    harness.report(comparisons(sys.argv[1:] or tuple(OUTER_FOLDS)))
