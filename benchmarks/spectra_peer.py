"""What the spectra benchmarks share: sample sheets, `jsig features`, and MALDIquant in R."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import harness
import pandas as pd

SPECTRA = harness.DATA / "spectra"
SETS = (
    "mouse_sepsis",
    "fiedler2009subset",
    "bacteria_species",
    "triatoma",
    "seldi_imac",
    "isolates_lowres",
)
WORKFLOW = harness.DATA.parent / "peers" / "maldiquant_workflow.R"


def jsig_features(sheet, out, *flags, env=None):
    """Wall seconds and peak megabytes of `jsig features` as a process."""
    command = [sys.executable, "-m", "jsig", "features", sheet, "--out", out, *flags]
    start = time.perf_counter()
    process = subprocess.Popen(command, stderr=subprocess.DEVNULL, env=env)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"This failed: {command}")
    return time.perf_counter() - start, usage.ru_maxrss / 1024


class PeerRun(NamedTuple):
    features: pd.DataFrame
    processing_seconds: float  # without starting R or reading files
    process_seconds: float


def run_maldiquant(sheet, **parameters):
    options = [f"{name}={value}" for name, value in parameters.items()]
    with tempfile.TemporaryDirectory() as out:
        start = time.perf_counter()
        subprocess.run(["Rscript", WORKFLOW, sheet, out, *options], check=True, capture_output=True)
        whole = time.perf_counter() - start
        timings = pd.read_csv(f"{out}/timings.tsv", sep="\t", index_col="stage")
        return PeerRun(read_features(f"{out}/features.tsv"), timings.wall.drop("read").sum(), whole)


def read_features(path):
    return pd.read_csv(path, sep="\t", index_col=0).drop(columns="label").rename(columns=float)


def read_sheet(folder):
    """A set's sample sheet, with whole paths. They lead into its archive, if it has one."""
    sheet = pd.read_csv(folder / "samples.tsv", sep="\t", index_col="sample", dtype=str)
    root = next(folder.glob("spectra.tar.*"), folder)
    return sheet.assign(file=[root / file for file in sheet.file])
