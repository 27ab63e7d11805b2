"""`jsig.read` against `pandas.read_csv` on 1,000 samples x 50,000 genes, both ways round.

Both start from a file that the system has cached. jsig parses on two threads, and pandas on one.
"""

import tempfile
from pathlib import Path

import harness
import numpy as np
import pandas as pd

SAMPLES, GENES = 1_000, 50_000


def write(path, corner, across, down):
    """Four decimals and a missing value in every thousand. Rows repeat, to write quickly."""
    rng = np.random.default_rng(0)
    cells = np.char.mod("%.4f", rng.normal(8, 2, (20, len(across))))
    cells[rng.random(cells.shape) < 0.001] = "NA"
    rows = ["\t".join(row) for row in cells]
    with path.open("w") as file:
        file.write("\t".join([corner, *across]) + "\n")
        file.writelines(f"{name}\t{rows[i % len(rows)]}\n" for i, name in enumerate(down))


def checksum(path):
    import jsig

    return float(jsig.read(path)[0].iloc[::50, ::50].sum().sum())


def comparisons():
    samples, genes = [f"s{i}" for i in range(SAMPLES)], [f"g{i}" for i in range(GENES)]
    layouts = {"columns": ("gene", samples, genes), "rows": ("sample", genes, samples)}
    for where, layout in layouts.items():
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "matrix.tsv")
            write(path, *layout)
            measured = harness.measure(checksum, path, calls=1)
            table, seconds = harness.timed(pd.read_csv, path, sep="\t", index_col=0)
        expected = float(table.iloc[::50, ::50].sum().sum())
        yield harness.Comparison(
            f"Read a TSV of {SAMPLES:,} x {GENES:,}, samples in {where}",
            measured,
            "pandas.read_csv",
            seconds,
            f"sum of sampled cells {measured.answer:.4f} and {expected:.4f}",
            abs(measured.answer - expected) < 1e-4,
        )


if __name__ == "__main__":
    harness.report(comparisons())
