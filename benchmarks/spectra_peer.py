"""What the spectra benchmarks share: their arguments, and MALDIquant's workflow in R."""

import argparse
import subprocess
import tarfile
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import pandas as pd

SHARED = Path(__file__).resolve().parents[2] / "shared"


def arguments(description):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--data", type=Path, default=SHARED / "data/spectra")
    parser.add_argument("--workflow", type=Path, default=SHARED / "peers/maldiquant_workflow.R")
    return parser


class PeerRun(NamedTuple):
    features: pd.DataFrame
    processing_seconds: float  # without starting R or reading files
    process_seconds: float


def run_maldiquant(workflow, sheet, **parameters):
    options = [f"{name}={value}" for name, value in parameters.items()]
    with tempfile.TemporaryDirectory() as out:
        start = time.perf_counter()
        subprocess.run(["Rscript", workflow, sheet, out, *options], check=True, capture_output=True)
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
