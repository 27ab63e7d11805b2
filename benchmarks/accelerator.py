"""Compile every recipe for an H100, with XLA's real GPU compiler and no GPU. Nothing is timed.

The program validates 100 folds of 100 x 20,000 side by side. A loop with no fixed count launches
its kernels at every pass, and usually waits for the host, so its passes are counted too: by
running the accelerator's branch of a few folds on the CPU, whose calls it must give.

It needs `pip install ".[cuda]"`. Name some recipes to compile only them.
"""

import argparse
import collections
import contextlib
import functools
import importlib.metadata
import inspect
import mmap
import os
import re
import warnings
from unittest import mock

os.environ |= {"JAX_PLATFORMS": "cpu", "JAX_SKIP_CUDA_CONSTRAINTS_CHECK": "1", "JSIG_CACHE": "off"}

import harness
import jax
import numpy as np
from jax.experimental import topologies

import jsig
from jsig.engine import outer
from jsig.engine.compiling import forget_programs
from jsig.engine.padding import padded_for_fits
from jsig.engine.program import run_batch
from jsig.numerics.batching import traced_for
from jsig.recipes import RECIPES
from jsig.verbs.experiment import Experiment

PATIENTS, GENES, FOLDS, MEMORY_GB = 100, 20_000, 100, 80
HEADINGS = ["Recipe", "Memory (GB)", "Kernels", "Open loops", "Their passes", "Same calls"]


def h100():
    """A device to compile for. The CUDA plugin holds a description of each card, as text."""
    files = importlib.metadata.files("jax-cuda13-pjrt")
    with next(own for own in files if own.suffix == ".so").locate().open("rb") as file:
        library = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    cards = (own.decode() for own in re.findall(rb"gpu_device_info \{[ -~\n]*", library))
    card = next(own for own in cards if '"NVIDIA H100 80GB HBM3"' in own)
    return topologies.get_topology_desc(
        "h100", "cuda", target_config=card, topology="1x1x1"
    ).devices[0]


def cohort_for(name):
    """The classes overlap, which is what makes solvers take many steps."""
    found = jsig.simulate(PATIENTS, GENES, planted=20, shift=0.7)
    if name in harness.classifiers():
        return jsig.Cohort(found.x, found.y)
    noise = np.random.default_rng(0).normal(size=PATIENTS)
    return jsig.Cohort(found.x, jsig.continuous((found.y == found.y.iloc[0]) + noise))


def compiled(name, device):
    experiment = Experiment.checked("cross_validate", jsig.recipe(name), cohort_for(name), 0)
    (learner,) = experiment.learners_to_validate(needs_probabilities=True)
    shared, _ = outer.share(learner, experiment.cohort.data, experiment.key)
    rows = np.ones((1, 1, FOLDS, PATIENTS), bool)
    shared, folds, _ = padded_for_fits(shared, outer.Fold(rows.sum(-1), rows, rows))

    def form(part):
        own, place = jax.typeof(part), jax.sharding.make_single_device_sharding(device)
        return jax.ShapeDtypeStruct(own.shape, own.dtype, sharding=place, weak_type=own.weak_type)

    program = jax.jit(functools.partial(run_batch, outer.fit_fold, None))
    with traced_for("gpu"):
        return program.lower(*jax.tree.map(form, (shared, folds, rows[..., 0]))).compile()


@contextlib.contextmanager
def counted_loops():
    """Gives the passes of each loop with no fixed count, by the file of its body."""
    passes, while_loop, fori_loop = collections.Counter(), jax.lax.while_loop, jax.lax.fori_loop

    def counted(body):
        own = getattr(body, "func", body)
        if own.__qualname__.startswith("repeat_while"):
            own = inspect.getclosurevars(own).nonlocals["step"]
        name = own.__module__.rpartition(".")[2]

        def each_pass(*state):
            jax.debug.callback(lambda: passes.update([name]))
            return body(*state)

        return each_pass

    def counted_while(goes_on, body, start):
        return while_loop(goes_on, counted(body), start)

    def counted_fori(first, last, body, start):
        return fori_loop(first, last, body if isinstance(last, int) else counted(body), start)

    with mock.patch.multiple(jax.lax, while_loop=counted_while, fori_loop=counted_fori):
        yield passes
    jax.effects_barrier()
    del passes["program"]  # the loop over batches


def on_the_cpu(name, folds):
    """The passes of the accelerator's branch, and the share of its answers that are the CPU's."""

    def answers():
        plan = jsig.holdout(0.1, repeats=folds)
        result = jsig.cross_validate(jsig.recipe(name), cohort_for(name), plan)
        return result.predictions["predicted"].to_numpy()

    plain = answers()
    with traced_for("gpu"), jsig.execution(batch_size=folds, threads=1), counted_loops() as passes:
        other = answers()
    same = np.isclose(plain, other, atol=0.01) if plain.dtype.kind == "f" else plain == other
    return passes, same.mean()


def main(names, folds):
    device, failed = h100(), []
    print(harness.table_head(HEADINGS))
    for name in names:
        program = compiled(name, device)
        told, text = program.memory_analysis(), program.as_text()
        memory = (
            told.argument_size_in_bytes + told.temp_size_in_bytes + told.output_size_in_bytes
        ) / 1e9
        kernels = len(re.findall(r" (?:fusion|custom-call)\(", text))
        is_open = ["known_trip_count" not in loop for loop in re.findall(r" while\(.*", text)]
        passes, same = on_the_cpu(name, folds)
        steps = ", ".join(f"{place} {count:,}" for place, count in passes.most_common(3))
        cells = f"`{name}`", f"{memory:.2g}", str(kernels), str(sum(is_open) - 1), steps
        print(harness.table_row([*cells, f"{same:.0%}"]), flush=True)
        failed += [name] * bool(memory > MEMORY_GB or same < 0.9)
        jax.clear_caches()
        forget_programs()
    print(f"\nJAX {jax.__version__}; passes are of {folds} folds side by side")
    if failed:
        raise SystemExit(f"Out of memory, or unlike the CPU: {', '.join(failed)}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=list(RECIPES))
    parser.add_argument("--folds", type=int, default=2, help="how many to run on the CPU")
    given = parser.parse_args()
    warnings.simplefilter("ignore", UserWarning)
    main(given.names, given.folds)
