"""Time against MALDIquant's workflow, warm and as a whole process; then time and memory by size."""

import os
import resource
import subprocess
import sys
import tempfile
import time
import warnings
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from spectra_peer import arguments, read_sheet, run_maldiquant

import spectra

JSIG = Path(sys.executable).with_name("jsig")


def timed(work):
    wall, cpu = time.perf_counter(), time.process_time()
    result = work()
    return time.perf_counter() - wall, time.process_time() - cpu, result


def agreement(ours, theirs):
    """The share of MALDIquant's features that we have too, and how alike the values are."""
    distance = np.abs(ours.columns.to_numpy(float)[:, None] / theirs.columns.to_numpy(float) - 1)
    shared = distance.min(axis=0) < 0.001
    a, b = ours.iloc[:, distance.argmin(axis=0)[shared]], theirs.loc[ours.index].loc[:, shared]
    correlation = np.corrcoef(np.ravel(a), np.ravel(b))[0, 1]
    if shared.mean() < 0.6 or correlation < 0.9:
        sys.exit(f"the answers differ: {shared.mean():.0%} shared, correlation {correlation:.3f}")
    return f"has {shared.mean():.0%} of its peaks, values correlate {correlation:.3f}"


def warm(options):
    folder = options.data / "fiedler2009subset"
    peer = run_maldiquant(options.workflow, folder / "samples.tsv", copies=20)
    sheet = read_sheet(folder)
    originals = [spectra.read(file)[0] for file in sheet.file]
    run = [replace(one, intensity=one.intensity.copy()) for _ in range(20) for one in originals]
    groups = [f"{group}#{copy}" for copy in range(1, 21) for group in sheet.replicate_group]
    print(f"{len(run)} x {len(run[0]):,} points: MALDIquant {peer.processing_seconds:.2f} s")

    def extract(settings):
        return spectra.extract(run, settings).features

    for name, work in {
        "extract": lambda: extract(None),
        "fit, then transform": lambda: spectra.transform(spectra.fit(run), run),
        "extract, MALDIquant's settings": lambda: extract(spectra.Settings.maldiquant()),
    }.items():
        first, *later = [timed(lambda f=work: spectra.average(f(), groups)) for _ in range(4)]
        wall, cpu, table = sorted(later, key=lambda result: result[0])[1]
        print(
            f"  {name}: {wall:.2f} s ({cpu:.2f} CPU), {peer.processing_seconds / wall:.1f}x; "
            f"first call {first[0]:.2f} s; {agreement(table, peer.features)}"
        )


def jsig_features(sheet, out, *flags):
    """Wall seconds and peak gigabytes of `jsig features` as a process."""
    start = time.perf_counter()
    command = [JSIG, "features", sheet, "--out", out, *flags]
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"failed: {command}")
    return time.perf_counter() - start, usage.ru_maxrss * 1024 / 1e9


def process(options):
    sheet = options.data / "mouse_sepsis/samples.tsv"
    peer = run_maldiquant(options.workflow, sheet)
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder, "features.tsv")
        wall = np.median(
            [jsig_features(sheet, out, "--average", "replicate_group")[0] for _ in range(3)]
        )
        table = pd.read_csv(out, sep="\t", index_col=0).rename(columns=float)
    table = table.rename(index=read_sheet(sheet.parent).replicate_group)
    print(
        f"mouse_sepsis from files: MALDIquant {peer.process_seconds:.1f} s, jsig features "
        f"{wall:.1f} s, {peer.process_seconds / wall:.1f}x; {agreement(table, peer.features)}"
    )


def scale(options):
    """Copies of real spectra, each processed on its own. Peak memory includes the raw spectra."""
    files = read_sheet(options.data / "mouse_sepsis").file.to_numpy()
    for n in (1000, 5000):
        with tempfile.TemporaryDirectory() as folder:
            sheet = pd.DataFrame({"sample": range(n), "file": np.resize(files, n)})
            sheet.to_csv(Path(folder, "samples.tsv"), sep="\t", index=False)
            wall, memory = jsig_features(Path(folder, "samples.tsv"), Path(folder, "out.tsv"))
        print(f"jsig features, {n:,} Bruker files of 23,000 points: {wall:.1f} s, {memory:.2f} GB")

    originals = [spectra.read(f)[0] for f in read_sheet(options.data / "fiedler2009subset").file]
    spectra.extract(originals)
    for n in (1000, 5000):
        run = [replace(one, intensity=one.intensity.copy()) for one in (originals * n)[:n]]
        wall, *_ = timed(lambda run=run: spectra.transform(spectra.fit(run), run))
        memory = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9
        print(f"fit, then transform, {n:,} x 42,388 points: {wall:.1f} s, {memory:.2f} GB")
        del run


parser = arguments(__doc__)
parser.add_argument("part", choices=["warm", "process", "scale"])
chosen = parser.parse_args()
warnings.simplefilter("ignore", spectra.SpectraWarning)  # the copies are duplicates
{"warm": warm, "process": process, "scale": scale}[chosen.part](chosen)
