"""How often a feature map flags held-out spectra of its own population, and spoiled ones.

Each set is split five ways by subject. A map is learned from four parts and applied to the fifth:
as measured, with m/z x 1.01, and clipped at each spectrum's 90th percentile. Foreign spectra are
twelve from each other set.
"""

import warnings
from dataclasses import replace

import harness
import numpy as np
from spectra_peer import SETS, SPECTRA, read_sheet

import spectra

FOLDS, FOREIGN = 5, 12
CHANGES = {
    "Held out": lambda one: one,
    "Shifted": lambda one: replace(one, mz=1.01 * one.mz),
    "Clipped": lambda one: replace(
        one, intensity=np.minimum(one.intensity, np.quantile(one.intensity, 0.9))
    ),
}


def flagged(feature_map, run):
    return len(spectra.transform(feature_map, dict(enumerate(run))).attrs["flags"]), len(run)


def counts(name, runs, subjects):
    fold = np.random.default_rng(0).permutation(subjects.nunique())[subjects.factorize()[0]] % FOLDS
    others = (run for other, run in runs.items() if other != name)
    foreign = [one for run in others for one in run[:: len(run) // FOREIGN][:FOREIGN]]
    found = []
    for part in range(FOLDS):
        feature_map = spectra.fit([runs[name][row] for row in np.flatnonzero(fold != part)])
        held_out = [runs[name][row] for row in np.flatnonzero(fold == part)]
        trials = [*([change(one) for one in held_out] for change in CHANGES.values()), foreign]
        found.append([flagged(feature_map, run) for run in trials])
    return np.sum(found, axis=0)


if __name__ == "__main__":
    warnings.simplefilter("ignore", spectra.SpectraWarning)
    sheets = {name: read_sheet(SPECTRA / name) for name in SETS}
    runs = {name: [spectra.read(file)[0] for file in own.file] for name, own in sheets.items()}
    table = {name: counts(name, runs, sheet.subject) for name, sheet in sheets.items()}
    print(harness.table_head(["Set", *CHANGES, "Foreign"]))
    for name, row in (table | {"All": sum(table.values())}).items():
        print(harness.table_row([name, *(f"{hit} of {total}" for hit, total in row)]))
