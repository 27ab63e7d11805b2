"""Whole runs of the command line, with an empty compilation cache and then with a full one."""

import os
import subprocess
import sys
import tempfile

import harness

COLON = harness.DATA / "expression" / "alon_colon"
VALIDATE = ["validate", COLON / "expression.tsv.gz", "--samples", COLON / "samples.tsv"]
VALIDATE += ["--group", "patient", "--log", "--repeats", "1", "--learner"]
COMMANDS = {
    "`jsig demo`": ["demo"],
    "`pam` on colon, 10 folds": [*VALIDATE, "pam"],
    "All recipes on colon, 10 folds": [*VALIDATE, "all"],
}


def seconds(arguments, cache):
    environment = os.environ | {"JAX_COMPILATION_CACHE_DIR": cache}
    environment.pop("PYTHONDONTWRITEBYTECODE", None)  # an installed package has its bytecode
    command = [sys.executable, "-m", "jsig", *arguments]
    # What the commands say goes to standard error, beside the table.
    return harness.timed(subprocess.run, command, check=True, env=environment, stdout=sys.stderr)[1]


if __name__ == "__main__":
    print(harness.table_head(["Command", "Cold (s)", "Warm cache (s)"]))
    for name, arguments in COMMANDS.items():
        with tempfile.TemporaryDirectory() as cache:
            times = [f"{seconds(arguments, cache):.1f}" for _ in range(2)]
        print(harness.table_row([name, *times]), flush=True)
    print(f"\n{harness.hardware()}")
