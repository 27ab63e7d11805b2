"""The peak register and the alignment against simulated truth, beside MALDIquant's defaults."""

import argparse
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from spectra_peer import run_maldiquant

import spectra


def score(registered, truth, resolution):
    """A true peak is found if it is the nearest to a registered one, within half a width."""
    distance = np.abs(registered[:, None] / truth.observed_mz.mean(axis=0) - 1) * resolution
    found = np.unique(distance.argmin(axis=1)[distance.min(axis=1) < 0.5])
    recall = np.isin(np.flatnonzero(truth.peaks.snr >= 5), found).mean()
    precision = len(found) / len(registered)
    f1 = 2 * recall * precision / (recall + precision)
    return {"recall": recall, "false": 1 - precision, "F1": f1}


def drift_removed(feature_map, truth):
    warps = spectra.align(feature_map, truth.spectra)
    aligned = np.array([warp(mz) for warp, mz in zip(warps, truth.observed_mz, strict=True)])
    before, after = (np.std(mz / mz.mean(axis=0)) for mz in (truth.observed_mz, aligned))
    return 1 - after / before


def maldiquant_register(truth):
    with tempfile.TemporaryDirectory() as folder:
        for one in truth.spectra:
            np.savetxt(Path(folder, f"{one.name}.txt"), np.c_[one.mz, one.intensity], "%.4f")
        names = truth.labels.index
        sheet = {"file": names + ".txt", "sample": names, "label": "x", "replicate_group": names}
        pd.DataFrame(sheet).to_csv(Path(folder, "samples.tsv"), sep="\t", index=False)
        return run_maldiquant(Path(folder, "samples.tsv")).features.columns.to_numpy(float)


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--seeds", type=int, default=3)
options = parser.parse_args()
rows = []
for resolution in (300, 800, 2000):
    for seed in range(100, 100 + options.seeds):
        # One digitiser for all three, as fine as those that MALDIquant's defaults were set for.
        truth = spectra.simulate(40, resolution=resolution, n_points=24_000, seed=seed)
        feature_map = spectra.fit(truth.spectra)
        ours = score(feature_map.mz, truth, resolution)
        ours["drift removed"] = drift_removed(feature_map, truth)
        rows.append({"resolution": resolution, "tool": "spectra", **ours})
        try:
            theirs = score(maldiquant_register(truth), truth, resolution)
            rows.append({"resolution": resolution, "tool": "MALDIquant", **theirs})
        except subprocess.CalledProcessError as error:
            print(f"MALDIquant stopped at resolution {resolution}:", error.stderr.decode())
print(pd.DataFrame(rows).groupby(["resolution", "tool"]).mean().round(3).to_string(na_rep=""))
