"""Rerun the manual's comparisons, and rewrite their tables in docs/benchmarks.md and README.md.

It takes about half an hour on two idle cores. The page says what the peers need.
"""

import argparse
import itertools
import re
from pathlib import Path

import harness

ROOT = Path(__file__).resolve().parents[1]
TABLE = re.compile(r"(?s)(?<=<!-- comparisons -->\n).*?(?=<!-- end of comparisons -->)")


def comparisons():
    # Each timed process imports this file, and must find nothing loaded for it.
    import forest_peers
    import lasso_peers
    import nested_discriminants
    import nested_standard
    import prognosis
    import spectra_speed

    yield from nested_discriminants.comparisons()
    yield from nested_standard.comparisons(names=["svm"])
    yield from lasso_peers.comparisons(peers=["cv.glmnet"])
    yield from prognosis.comparisons(only="short_lasso")
    yield from forest_peers.comparisons(harness.COHORTS, only="ranger")
    yield from spectra_speed.whole_processes()


def headlines(done):
    """Each method on the data set where a whole process gains least."""
    for _, own in itertools.groupby(done, lambda one: one.work.rpartition(", ")[0]):
        real = (one for one in own if "simulated" not in one.work)
        least = min(real, key=lambda one: one.peer_seconds / one.ours.process)
        yield [*least.cells()[:4], f"{least.peer}: {least.peer_seconds:.3g}"]


def write(done, hardware):
    rows = [one.cells() for one in done]
    tables = {
        "docs/benchmarks.md": (harness.HEADINGS, rows, f"\nMeasured on {hardware}.\n"),
        "README.md": (harness.HEADINGS[:5], headlines(done), ""),
    }
    for name, (headings, cells, after) in tables.items():
        table = "\n".join([harness.table_head(headings), *map(harness.table_row, cells)])
        before, rest = TABLE.split((ROOT / name).read_text())
        (ROOT / name).write_text(f"{before}\n{table}\n{after}\n{rest}")


if __name__ == "__main__":
    argparse.ArgumentParser(description=__doc__).parse_args()
    write(harness.report(comparisons()), harness.hardware())
