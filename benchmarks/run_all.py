"""Rerun every comparison with its peer, and rewrite the table in docs/benchmarks.md.

Name some scripts to rerun only their rows. The page says what the peers need.
"""

import argparse
import importlib
import re
from pathlib import Path

import harness

SCRIPTS = [
    "nested_discriminants",
    "nested_standard",
    "lasso_peers",
    "forest_peers",
    "ensembles_and_wrappers",
    "bayesian_speed",
    "permutations",
    "prognosis",
    "stability_speed",
    "spectra_speed",
    "read_speed",
]
PAGE = Path(__file__).resolve().parents[1] / "docs" / "benchmarks.md"
TABLE = re.compile(r"(?s)(?<=<!-- comparisons -->\n).*?(?=<!-- end of comparisons -->)")


def replace_rows(page, script, rows):
    """The page with new rows for one script. Each row starts with the name of its script."""
    old = [line for line in TABLE.search(page)[0].splitlines() if line.startswith("| `")]
    kept = [line for line in old if line.split("`")[1] != script]
    machine, version = harness.hardware().split(", JAX ")
    lines = kept + [harness.table_row([f"`{script}`", *cells, version]) for cells in rows]
    lines.sort(key=lambda line: SCRIPTS.index(line.split("`")[1]))
    table = "\n".join([harness.table_head(["Script", *harness.HEADINGS, "JAX"]), *lines])
    return TABLE.sub(lambda _: f"\n{table}\n\nMeasured on {machine}.\n\n", page)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scripts", nargs="*", help=", ".join(SCRIPTS))
    scripts = parser.parse_args().scripts or SCRIPTS
    if unknown := set(scripts) - set(SCRIPTS):
        parser.error(f"there is no comparison {', '.join(unknown)}")
    measured = re.search(r"Measured on (.*)\.", TABLE.search(PAGE.read_text())[0])
    if set(scripts) != set(SCRIPTS) and measured and not harness.hardware().startswith(measured[1]):
        parser.error(f"the other rows were measured on {measured[1]}, so rerun them all")
    for script in scripts:
        comparisons = harness.report(importlib.import_module(script).comparisons())
        rows = [comparison.cells() for comparison in comparisons]
        PAGE.write_text(replace_rows(PAGE.read_text(), script, rows))


if __name__ == "__main__":
    main()
