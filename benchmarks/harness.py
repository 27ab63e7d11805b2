"""What the benchmarks share: data, timing, peers in R, and the table of results.

A benchmark script defines `comparisons()`, which yields `Comparison`s, and ends with
`harness.report(comparisons())`. Run it as `python benchmarks/NAME.py`.
"""

import concurrent.futures
import dataclasses
import importlib
import json
import multiprocessing
import os
import platform
import statistics
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

DATA = Path(os.environ.get("JSIG_DATA", Path(__file__).resolve().parents[2] / "shared" / "data"))
RSCRIPT = os.environ.get("RSCRIPT", "Rscript")
CORES = len(os.sched_getaffinity(0))


def expression(name, label="label"):
    """A data set as it is stored: a DataFrame and its labels."""
    import jsig

    folder = DATA / "expression" / name
    return jsig.read(folder / "expression.tsv.gz", samples=folder / "samples.tsv", label=label)


def outcome(name):
    """A data set of survival or of a value."""
    import jsig

    folder = DATA / "outcomes" / name
    sheet = jsig.read_samples(folder / "samples.tsv")
    columns = {own: own for own in ("time", "event", "value", "label") if own in sheet}
    return jsig.read(folder / "expression.tsv.gz", sheet, **columns)


def classifiers():
    from jsig.recipes import RECIPES
    from jsig.text.supported_outcomes import outcomes_of

    return [name for name in RECIPES if "classes" in outcomes_of(name)]


def golub():
    """Golub's 72 x 7,129, clipped to [100, 16000] and logged, with labels 0 and 1."""
    return logged("golub_leukemia", 100, 16000)


def singh():
    return logged("singh_prostate", 10, 16000)


def veer():
    """Van 't Veer's 97 x 13,547 complete genes. The classes overlap, which slows solvers down."""
    x, y = expression("vantveer_breast")
    return x.dropna(axis=1).to_numpy(), (y == y.max()).to_numpy(int)


COHORTS = {"Golub": golub, "Singh": singh, "van 't Veer": veer}


def logged(name, floor, ceiling):
    x, y = expression(name)
    return np.log2(x.clip(floor, ceiling).to_numpy()), (y == y.max()).to_numpy(int)


class Measured(NamedTuple):
    answer: Any
    process: float  # from starting Python to the end of the first call
    first: float
    warm: float
    peak_mb: float | None


def measure(function, *arguments, calls=5):
    """Time a module-level function in a fresh process: the first call, then the median of more.

    It must return finished, picklable values.
    """
    return in_fresh_process(_measure, function, arguments, calls, time.time())


def in_fresh_process(function, *arguments):
    with concurrent.futures.ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def _measure(function, arguments, calls, began):
    import jax

    os.environ["JSIG_CACHE"] = "off"
    # The first call leaves out imports, as the peer's time does.
    importlib.import_module("jsig.verbs.cross_validation")
    jax.devices()
    answer, first = timed(function, *arguments)
    process = time.time() - began
    warm = statistics.median(timed(function, *arguments)[1] for _ in range(calls))
    return Measured(answer, process, first, warm, peak_mb())


def peak_mb():
    """This process's peak resident memory. (getrusage would inherit the parent's.)"""
    status = Path("/proc/self/status").read_text()
    return int(status.split("VmHWM:")[1].split()[0]) / 1024


def timed(function, *arguments, **options):
    began = time.perf_counter()
    answer = function(*arguments, **options)
    return answer, time.perf_counter() - began


def run_r(script, **inputs):
    """Run an R script on a JSON file of inputs, and return the JSON that it writes.

    The script gets the two paths as its arguments. Set RSCRIPT to choose an installation of R.
    """
    return run_script(RSCRIPT, script, **inputs)


def run_script(program, script, **inputs):
    with tempfile.TemporaryDirectory() as folder:
        given, answer = Path(folder, "in.json"), Path(folder, "out.json")
        given.write_text(json.dumps(inputs, default=lambda array: array.tolist()))
        script = Path(__file__).parent / script
        # The peer spreads folds over the cores itself; BLAS threads would only compete with that.
        environment = os.environ | {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}
        command = [program, script, given, answer]
        subprocess.run(command, check=True, env=environment, stdout=subprocess.DEVNULL)
        return json.loads(answer.read_text())


@dataclasses.dataclass(frozen=True)
class Comparison:
    work: str
    ours: Measured
    peer: str
    peer_seconds: float
    agreement: str  # what was compared, with both figures
    agrees: bool
    scaled: str = ""  # how the peer's time was scaled up, if it was

    def cells(self):
        scaled = f" ({self.scaled})" if self.scaled else ""
        times = self.ours.process, self.ours.first, self.ours.warm
        return [
            self.work,
            *(f"{seconds:.3g}" for seconds in times),
            f"{self.peer}: {self.peer_seconds:.3g}{scaled}",
            ", ".join(f"{self.peer_seconds / seconds:.3g}x" for seconds in times),
            f"{self.ours.peak_mb:.0f}" if self.ours.peak_mb else "",
            self.agreement if self.agrees else f"DISAGREE: {self.agreement}",
        ]


HEADINGS = ["Work", "Whole process (s)", "First call (s)", "Warm (s)", "Peer (s)", "Ratios"]
HEADINGS += ["Peak (MB)", "Agreement"]


def hardware():
    import jax

    lines = Path("/proc/cpuinfo").read_text().splitlines()
    model = next(
        (line.split(": ")[1] for line in lines if "model name" in line), platform.machine()
    )
    device = jax.devices()[0]
    accelerator = "" if device.platform == "cpu" else f", {device.device_kind}"
    return f"{CORES} cores of {model}{accelerator}, JAX {jax.__version__}"


def table_row(cells):
    return f"| {' | '.join(cells)} |"


def table_head(headings):
    return f"{table_row(headings)}\n|{'---|' * len(headings)}"


def report(comparisons):
    """Print a Markdown table and return the comparisons, or fail if any answers disagree."""
    print(table_head(HEADINGS))
    done = []
    for comparison in comparisons:
        print(table_row(comparison.cells()), flush=True)
        done.append(comparison)
    print(f"\n{hardware()}")
    if disagreeing := [comparison.work for comparison in done if not comparison.agrees]:
        raise SystemExit(f"The answers disagree: {', '.join(disagreeing)}")
    return done
