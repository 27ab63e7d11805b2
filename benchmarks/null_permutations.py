"""The permutation test's p-values where there is no signal, and its power where there is.

The learner is a t filter (10 of 200 genes) with DLDA, on 20 + 20 samples in 5 folds.
Prints a Markdown table, and fails if the test rejects too often or misses the planted signal.
"""

import argparse

import numpy as np

import jsig

LEARNER = jsig.chain(jsig.top_k("t", k=10), jsig.dlda())
PLAN = jsig.kfold(5)
PATIENTS, GENES, PLANTED = 40, 200, 10
LEVEL, MOST_FALSE, LEAST_POWER = 0.05, 0.08, 0.9


def noise(rng):
    return rng.normal(size=(PATIENTS, GENES)), np.arange(PATIENTS) % 2, {}


def planted(rng):
    x, y, _ = noise(rng)
    x[y == 1, :PLANTED] += 1.2
    return x, y, {}


def replicates(rng):
    """Two close samples of each patient: permuting rows would find a signal."""
    x, y, _ = noise(rng)
    patient = np.arange(PATIENTS) // 2
    return x[patient] + 0.3 * rng.normal(size=x.shape), y[patient], {"groups": patient}


def pairs(rng):
    """A sample of each class from every patient."""
    x, _, cohort = replicates(rng)
    return x, np.arange(PATIENTS) % 2, cohort


def batches(rng):
    """Genes tell the batch, and the batch mostly tells the label."""
    x, _, _ = noise(rng)
    batch = np.arange(PATIENTS) % 2
    x[batch == 1, :PLANTED] += 1.2
    return x, batch ^ (np.arange(PATIENTS) < 8), {"batch": batch}


def p_values(design, data_sets, permutations=99):
    found = []
    # Fits this small run faster side by side than one at a time.
    with jsig.execution(batch_size=10, threads=1, progress=False):
        for seed in range(data_sets):
            x, y, cohort = design(np.random.default_rng(seed))
            options = {"permutations": permutations, "key": seed, **cohort}
            found.append(jsig.permutation_test(LEARNER, x, y, PLAN, **options).p_value)
    return np.array(found)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data-sets", type=int, default=500)
    data_sets, failed = parser.parse_args().data_sets, []
    print("| Design | Data sets | p at most 0.05 | Mean p |\n|---|---|---|---|")
    for design in (noise, replicates, pairs, batches, planted):
        found = p_values(design, data_sets if design is noise else -(-data_sets * 2 // 5))
        share = (found <= LEVEL).mean()
        print(
            f"| {design.__name__} | {len(found)} | {share:.1%} | {found.mean():.3f} |", flush=True
        )
        if share < LEAST_POWER if design is planted else share > MOST_FALSE:
            failed.append(design.__name__)
    if failed:
        raise SystemExit(f"The test misses its promise under: {', '.join(failed)}")


if __name__ == "__main__":
    main()
