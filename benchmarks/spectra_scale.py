"""Time and peak memory for 1,000 and 5,000 copies of real spectra, each processed on its own."""

import tempfile
import warnings
from dataclasses import replace
from pathlib import Path

import harness
import numpy as np
import pandas as pd
from spectra_peer import SPECTRA, jsig_features, read_sheet

import spectra

COUNTS = 1000, 5000


def from_files(count):
    files = np.resize(read_sheet(SPECTRA / "mouse_sepsis").file.to_numpy(), count)
    with tempfile.TemporaryDirectory() as folder:
        sheet = Path(folder, "samples.tsv")
        pd.DataFrame({"sample": range(count), "file": files}).to_csv(sheet, sep="\t", index=False)
        return jsig_features(sheet, Path(folder, "out.tsv"))


def in_memory(count):
    """The peak includes the raw spectra."""
    warnings.simplefilter("ignore", spectra.SpectraWarning)  # the copies are duplicates
    originals = [spectra.read(file)[0] for file in read_sheet(SPECTRA / "fiedler2009subset").file]
    spectra.extract(originals)
    run = [replace(one, intensity=one.intensity.copy()) for one in (originals * count)[:count]]
    return harness.timed(lambda: spectra.transform(spectra.fit(run), run))[1], harness.peak_mb()


if __name__ == "__main__":
    print(harness.table_head(["Work", *(f"{count:,} spectra" for count in COUNTS)]))
    for work, run in [
        ("`jsig features`, Bruker files of 23,000 points", from_files),
        ("`fit` then `transform`, 42,388 points in memory", in_memory),
    ]:
        found = [harness.in_fresh_process(run, count) for count in COUNTS]
        print(harness.table_row([work, *(f"{s:.1f} s, {peak:,.0f} MB" for s, peak in found)]))
    print(f"\n{harness.hardware()}")
