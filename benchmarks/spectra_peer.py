"""What the spectra benchmarks share: sample sheets, `jsig features`, and MALDIquant in R."""

import os
import subprocess
import sys
import tarfile
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import harness
import pandas as pd

SPECTRA = harness.DATA / "spectra"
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


def read_sheet(folder, scratch=None):
    """A set's sample sheet, with whole paths; an archive beside it is unpacked into `scratch`."""
    sheet = pd.read_csv(folder / "samples.tsv", sep="\t", index_col="sample", dtype=str)
    for archive in folder.glob("spectra.tar.*"):
        folder = Path(scratch, folder.name)
        with tarfile.open(archive) as tar:
            tar.extractall(folder, filter="data")
    return sheet.assign(file=[folder / file for file in sheet.file])
