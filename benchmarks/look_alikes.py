"""Which samples are grouped by likeness alone, with no column for the patient.

    python benchmarks/look_alikes.py

On each public matrix as it is, and with every sample doubled by technical noise.
"""

import warnings

import harness
import numpy as np
import pandas as pd

from jsig.verbs.inputs.look_alikes import look_alikes

NOISE = (0.5, 1.0)  # in each feature's standard deviations


def sets_in(x, y):
    has_classes = isinstance(y, pd.Series)
    outcome = pd.factorize(y)[0] if has_classes else np.arange(len(x))
    return lambda values, rows: look_alikes(values.astype(np.float32), outcome[rows], has_classes)


def row(x, y):
    find, rng, rows = sets_in(x, y), np.random.default_rng(0), np.arange(len(x))
    sizes = np.bincount(find(x.to_numpy(), rows))
    cells, logs = [str(len(x)), str(sizes[sizes > 1].sum())], np.arcsinh(x.to_numpy()).repeat(2, 0)
    for noise in NOISE:
        sets = find(logs + noise * np.nanstd(logs, 0) * rng.normal(size=logs.shape), rows.repeat(2))
        cells.append(f"{(sets[::2] == sets[1::2]).mean():.0%}")
    return cells


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    found = [f"Pairs found at noise {own}" for own in NOISE]
    print(harness.table_head(["Data", "Samples", "Grouped as they are", *found]))
    for read, kind in [(harness.expression, "expression"), (harness.outcome, "outcomes")]:
        for sheet in sorted((harness.DATA / kind).glob("*/samples.tsv")):
            print(harness.table_row([sheet.parent.name, *row(*read(sheet.parent.name))]))
