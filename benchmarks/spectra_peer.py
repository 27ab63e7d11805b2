"""What the spectra benchmarks share: sample sheets, `jsig features`, and MALDIquant in R."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import harness
import numpy as np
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


# The workflow again, with reading and every step that offers `mc.cores` spread over the cores.
ON_ALL_CORES = f"""
lapply <- function(x, f, ...) {{
  parallel::mclapply(x, f, ..., mc.cores = if (is.character(x)) {harness.CORES} else 1)
}}
for (step in strsplit(Sys.getenv("STEPS"), " ")[[1]]) local({{
  own <- getExportedValue("MALDIquant", step)
  assign(step, function(...) own(..., mc.cores = {harness.CORES}), globalenv())
}})
source("{WORKFLOW}")
"""


class Cost(NamedTuple):
    wall: float
    cpu: float
    peak_mb: float


def cost_of(command, env=None):
    start = time.perf_counter()
    process = subprocess.Popen(
        command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, env=env
    )
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"This failed: {command}")
    return Cost(
        time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024
    )


def jsig_features(sheet, out, *flags, env=None):
    return cost_of([sys.executable, "-m", "jsig", "features", sheet, "--out", out, *flags], env)


class PeerRun(NamedTuple):
    features: pd.DataFrame
    processing_seconds: float  # without starting R or reading files
    process: Cost


def run_maldiquant(sheet, parallel_steps=None, **parameters):
    """Given `parallel_steps`, those and the reading use all cores."""
    options = [f"{name}={value}" for name, value in parameters.items()]
    with tempfile.TemporaryDirectory() as out:
        (script := Path(out, "parallel.R")).write_text(ON_ALL_CORES)
        workflow = WORKFLOW if parallel_steps is None else script
        command = [harness.RSCRIPT, workflow, sheet, out, *options]
        cost = cost_of(command, os.environ | {"STEPS": " ".join(parallel_steps or ())})
        timings = pd.read_csv(f"{out}/timings.tsv", sep="\t", index_col="stage")
        return PeerRun(read_features(f"{out}/features.tsv"), timings.wall.drop("read").sum(), cost)


def write_copies(count, folder):
    """A sheet that lists the mouse sepsis files over and over, each time as new specimens."""
    sheet = read_sheet(SPECTRA / "mouse_sepsis")
    copy, row = np.divmod(np.arange(count), len(sheet))
    copies = sheet.iloc[row].reset_index()[["sample", "file", "label", "replicate_group"]]
    for name in ("sample", "replicate_group"):
        copies[name] += [f"#{number}" for number in copy]
    Path(folder).mkdir(exist_ok=True)
    copies["file"] = [os.path.relpath(file, folder) for file in copies["file"]]
    copies.to_csv(path := Path(folder, f"{count}.tsv"), sep="\t", index=False)
    return path


def read_features(path):
    return pd.read_csv(path, sep="\t", index_col=0).drop(columns="label").rename(columns=float)


def read_sheet(folder):
    """A set's sample sheet, with whole paths. They lead into its archive, if it has one."""
    sheet = pd.read_csv(folder / "samples.tsv", sep="\t", index_col="sample", dtype=str)
    root = next(folder.glob("spectra.tar.*"), folder)
    return sheet.assign(file=[root / file for file in sheet.file])
