"""Time and peak memory of every recipe's 10-fold validation at the largest sizes.

Each cell runs in a fresh process. It starts with one outer fold for each core, which shows the
memory; the other folds follow unless that would take longer than --seconds, and then the time
is extrapolated. `--growth` measures how time and memory grow instead.
"""

import argparse
import time
import warnings

import harness
import numpy as np

SHAPES = [(200, 200_000), (1_000, 20_000)]
HARD_SHIFT = 0.25  # the best possible error is then 0.29, about that on van 't Veer's data
LINEAR_TIME = ["dlda", "pam", "naive-bayes", "weighted-voting", "knn", "svm", "ridge"]


def cohort(samples, features, shift=1.0):
    """Two classes that differ by `shift` standard deviations in 20 features."""
    x = np.random.default_rng(0).standard_normal((samples, features), np.float32)
    y = np.arange(samples) % 2
    x[:, :20] += shift * y[:, None]
    return x, y


def ten_folds(samples):
    fold = np.arange(samples) // 2 % 10
    return [(fold != held, fold == held) for held in range(10)]


def validate(name, shape, most_seconds):
    import jax

    import jsig

    name, _, outcome = name.partition(":")
    x, y = cohort(*shape, shift=HARD_SHIFT if outcome == "hard" else 1.0)
    if outcome == "survival":
        death, end = np.random.default_rng(0).exponential([np.exp(-y), 0 * y + 2.0])
        y = jsig.survival(np.minimum(death, end), death <= end)
    compiling = []
    jax.monitoring.register_event_duration_secs_listener(
        lambda event, seconds, **_: compiling.append(seconds * ("jaxpr_trace" not in event))
    )
    learner, splits, first = jsig.recipe(name), ten_folds(len(y)), min(harness.CORES, 5)

    def run(folds):
        compiling.clear()
        _, seconds = harness.timed(jsig.cross_validate, learner, x, y, folds)
        return seconds - sum(compiling)

    with warnings.catch_warnings(record=True, action="always", category=UserWarning) as caught:
        seconds = run(splits[:first])
        is_whole = seconds * 10 / first <= most_seconds
        seconds = seconds + run(splits[first:]) if is_whole else seconds * 10 / first
    return seconds, is_whole, harness.peak_mb() / 1024, " ".join(str(w.message) for w in caught)


def sizes(names, most_seconds, shapes):
    headings = [f"{n:,} x {p:,}: {what}" for n, p in shapes for what in ("seconds", "GiB")]
    print(f"| Recipe | {' | '.join(headings)} |\n|{'---|' * (1 + len(headings))}")
    for name in names:
        cells = []
        for shape in shapes:
            seconds, is_whole, peak, notes = harness.in_fresh_process(
                validate, name, shape, most_seconds
            )
            cells += [f"{seconds:.0f}{'' if is_whole else ' (extrapolated)'}", f"{peak:.1f}"]
            if notes:
                print(f"<!-- {name} at {shape}: {notes} -->")
        print(f"| `{name}` | {' | '.join(cells)} |", flush=True)


def processor_seconds(name, features):
    import jsig

    x, y = cohort(200, features)
    learner = jsig.recipe(name)
    jsig.cross_validate(learner, x, y, ten_folds(200)[:1])
    began = time.process_time()
    jsig.cross_validate(learner, x, y, ten_folds(200))
    return time.process_time() - began


def peak_with(repeats, permutations):
    import jsig

    x, y = cohort(100, 20_000)
    learner = jsig.chain(jsig.top_k("t", k=50), jsig.dlda())
    if permutations:
        jsig.permutation_test(learner, x, y, jsig.kfold(10), permutations=permutations)
    else:
        jsig.cross_validate(learner, x, y, jsig.kfold(10, repeats=repeats))
    return harness.peak_mb()


def growth(names):
    print("| Recipe | CPU seconds at 200 x 20,000 | at 200 x 200,000 | Ratio |\n|---|---|---|---|")
    for name in names:
        few, many = (
            harness.in_fresh_process(processor_seconds, name, p) for p in (20_000, 200_000)
        )
        print(f"| `{name}` | {few:.2f} | {many:.1f} | {many / few:.1f} |", flush=True)
    print("\n| t filter + DLDA at 100 x 20,000 | Peak MB with 10 | with 1,000 |\n|---|---|---|")
    for what, small, large in [
        ("repeats", (10, 0), (1000, 0)),
        ("permutations", (1, 10), (1, 1000)),
    ]:
        peaks = [f"{harness.in_fresh_process(peak_with, *counts):.0f}" for counts in (small, large)]
        print(f"| {what} | {' | '.join(peaks)} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recipes", nargs="*", help="as in lasso, lasso:hard or lasso:survival")
    parser.add_argument("--seconds", type=float, default=600)
    parser.add_argument("--growth", action="store_true")
    parser.add_argument("--samples", type=int, help="only the size that has so many")
    given = parser.parse_args()
    shapes = [shape for shape in SHAPES if given.samples in (None, shape[0])]
    if given.growth:
        growth(given.recipes or LINEAR_TIME)
    else:
        sizes(given.recipes or harness.classifiers(), given.seconds, shapes)
    print(f"\n{harness.hardware()}")
