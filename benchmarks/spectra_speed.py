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
from spectra_peer import SPECTRA, jsig_features, read_sheet, run_maldiquant

import spectra

COPIES = 20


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
    """The first run fills the empty caches, and the others use them."""
    with tempfile.TemporaryDirectory() as folder:
        out, environment = Path(folder, "features.tsv"), os.environ | {"XDG_CACHE_HOME": folder}
        environment.pop("PYTHONDONTWRITEBYTECODE", None)  # an installed package has its bytecode
        flags = "--average", "replicate_group"
        first, *later = [jsig_features(sheet, out, *flags, env=environment) for _ in range(4)]
        table = pd.read_csv(out, sep="\t", index_col=0).rename(columns=float)
    table = table.rename(index=read_sheet(sheet.parent).replicate_group)
    warm = statistics.median(cost.wall for cost in later)
    return harness.Measured(table, warm, first.wall - warm, first.peak_mb)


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
    yield whole_process()


def whole_process():
    sheet = SPECTRA / "mouse_sepsis/samples.tsv"
    peer, work = run_maldiquant(sheet), "MALDI features, 303 Bruker files"
    return compared(work, as_a_process(sheet), peer.features, peer.process.wall)


if __name__ == "__main__":
    harness.report(comparisons())
