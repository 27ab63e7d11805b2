"""Raw spectra to features against MALDIquant's workflow: warm, and as a whole process."""

import os
import statistics
import tempfile
import warnings
from dataclasses import replace
from functools import cache
from pathlib import Path

import harness
import numpy as np
import pandas as pd
from spectra_peer import SPECTRA, jsig_features, read_sheet, run_maldiquant, write_copies

import spectra

COPIES, MANY = 20, 5000
STEPS = "transformIntensity", "smoothIntensity", "removeBaseline", "detectPeaks"


@cache
def copies_of_fiedler():
    sheet = read_sheet(SPECTRA / "fiedler2009subset")
    originals = [spectra.read(file)[0] for file in sheet.file]
    run = [replace(one, intensity=one.intensity.copy()) for one in originals * COPIES]
    return run, [f"{own}#{copy + 1}" for copy in range(COPIES) for own in sheet.replicate_group]


def features(as_maldiquant):
    warnings.simplefilter("ignore", spectra.SpectraWarning)  # the copies are duplicates
    run, specimens = copies_of_fiedler()
    settings = spectra.Settings.maldiquant() if as_maldiquant else None
    return spectra.average(spectra.extract(run, settings).features, specimens)


def as_a_process(sheet):
    """Nothing is compiled or kept, so every run is a first one. Gives the median of three."""
    with tempfile.TemporaryDirectory() as folder:
        out, environment = Path(folder, "features.tsv"), os.environ | {"XDG_CACHE_HOME": folder}
        environment.pop("PYTHONDONTWRITEBYTECODE", None)  # an installed package has its bytecode
        flags = "--average", "replicate_group"
        costs = [jsig_features(sheet, out, *flags, env=environment) for _ in range(3)]
        table = pd.read_csv(out, sep="\t", index_col=0).rename(columns=float)
    table = table.rename(index=pd.read_csv(sheet, sep="\t", index_col="sample").replicate_group)
    wall = statistics.median(cost.wall for cost in costs)
    return harness.Measured(
        table, wall, wall, wall, None
    )  # a child's peak would include this process's


def compared(work, ours, theirs, seconds):
    table = ours.answer
    distance = np.abs(table.columns.to_numpy(float)[:, None] / theirs.columns.to_numpy(float) - 1)
    shared = distance.min(axis=0) < 0.001
    a, b = table.iloc[:, distance.argmin(axis=0)[shared]], theirs.loc[table.index].loc[:, shared]
    correlation = np.corrcoef(np.ravel(a), np.ravel(b))[0, 1]
    agreement = f"{shared.mean():.0%} of its peaks, values correlate {correlation:.3f}"
    agrees = shared.mean() >= 0.6 and correlation >= 0.9
    return harness.Comparison(work, ours, "MALDIquant", seconds, agreement, agrees)


def comparisons():
    peer = run_maldiquant(SPECTRA / "fiedler2009subset/samples.tsv", copies=COPIES)
    for settings, as_maldiquant in [("default settings", False), ("MALDIquant's settings", True)]:
        work, ours = (
            f"320 spectra of 42,388 points, {settings}",
            harness.measure(features, as_maldiquant),
        )
        yield compared(work, ours, peer.features, peer.processing_seconds)
    yield from whole_processes()


def whole_processes():
    """The peer gets both cores, for reading alone or for its steps too: whichever is quicker."""
    with tempfile.TemporaryDirectory() as folder:
        sheets = {303: SPECTRA / "mouse_sepsis/samples.tsv", MANY: write_copies(MANY, folder)}
        for count, sheet in sheets.items():
            runs = (run_maldiquant(sheet, steps) for steps in ((), STEPS))
            peer = min(runs, key=lambda run: run.process.wall)
            work = f"MALDI features, {count:,} Bruker files"
            yield compared(work, as_a_process(sheet), peer.features, peer.process.wall)


if __name__ == "__main__":
    harness.report(comparisons())
