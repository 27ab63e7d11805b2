"""One stability selection of 100 halves, against stabs and Stabl's method in scikit-learn."""

import harness
import numpy as np
import stability_errors as methods


def comparisons():
    x, y, _ = methods.cohort(100, 0.5, 0.8, np.random.default_rng(0), 5000)

    def most_variable(real, labels):
        return real[:100, np.argsort(-real.std(axis=0))[:5000]], labels[:100] > 0

    for name, own, outcome in [
        ("simulated values", x, y),
        ("Singh's classes", *most_variable(*harness.singh())),
        ("van 't Veer's classes", *most_variable(*harness.veer())),
    ]:
        ours, work = (
            harness.measure(methods.stable, own, outcome),
            f"`stable`, {len(own)} x 5,000, {name}",
        )
        family = "binomial" if outcome.dtype == bool else "gaussian"
        found = methods.stabs([(own, outcome)] * 2, family, q=20, assumption="r-concave")[1]
        peers = {"stabs": (found["kept"], found["seconds"])}
        methods.artificial_features(own[:, :50], 1.0 * outcome, -1)  # starts the workers
        peers["Stabl's method"] = harness.timed(methods.artificial_features, own, 1.0 * outcome, -1)
        for peer, (kept, seconds) in peers.items():
            shared = len(set(kept) & set(ours.answer))
            agreement = f"{len(ours.answer)} and {len(kept)} features, {shared} in both"
            agrees = 2 * shared >= min(len(kept), len(ours.answer))
            yield harness.Comparison(work, ours, peer, seconds, agreement, agrees)


if __name__ == "__main__":
    harness.report(comparisons())
