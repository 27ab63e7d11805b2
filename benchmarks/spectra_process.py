"""`jsig features` against MALDIquant's workflow, each as a whole process, from files to a table.

Both average replicates. The peer runs on one core, with reading on all cores, and with its steps on
all cores too; it is credited with its best wall time and its least CPU time. Ours is the median of
three runs, after one that fills the cache of compiled programs.
"""

import argparse
import tempfile
from pathlib import Path

import harness
import numpy as np
from spectra_peer import SPECTRA, jsig_features, run_maldiquant, write_copies

MANY = 5000
STEPS = "transformIntensity", "smoothIntensity", "removeBaseline", "detectPeaks"


def ours(sheet, folder):
    flags = Path(folder, "features.tsv"), "--average", "replicate_group"
    return np.median([jsig_features(sheet, *flags)[:2] for _ in range(3)], axis=0)


def theirs(sheet):
    return np.min([run_maldiquant(sheet, steps).process[:2] for steps in (None, (), STEPS)], axis=0)


def show(work, own, peer):
    pairs = (f"{wall:.1f} ({cpu:.1f})" for wall, cpu in (own, peer, peer / own))
    print(harness.table_row([work, *pairs]), flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peer-spectra", type=int, default=MANY, help="fewer are scaled up")
    count = parser.parse_args().peer_spectra
    sheet = SPECTRA / "mouse_sepsis/samples.tsv"
    print(harness.table_head(["Spectra", "jsig: wall (CPU) s", "MALDIquant", "Ratio"]))
    with tempfile.TemporaryDirectory() as folder:
        jsig_features(sheet, Path(folder, "features.tsv"))
        show("303", ours(sheet, folder), few := theirs(sheet))
        # A line through two sizes, so that starting R is counted once.
        peer = few + (theirs(write_copies(count, folder)) - few) * (MANY - 303) / (count - 303)
        scaled = f", peer scaled up from {count:,}" * (count != MANY)
        show(f"{MANY:,}{scaled}", ours(write_copies(MANY, folder), folder), peer)
    print(f"\n{harness.hardware()}")
