"""Each recipe's warm time on colon and on van 't Veer's harder data, under two installations.
They take turns, so that both meet the same load on the machine.

python benchmarks/jax_versions.py OLDEST_PYTHON NEWEST_PYTHON [RECIPE ...]
"""

import subprocess
import sys

import harness

TURNS = 3


def serve():
    """Answer each "DATA RECIPE" with the error and the seconds of a 10-fold validation."""
    import jsig

    x, y = harness.expression("alon_colon")
    groups = jsig.read_samples(harness.DATA / "expression/alon_colon/samples.tsv")["patient"]
    cohorts = {
        "colon": ([jsig.log()], jsig.Cohort(x, y, groups=groups)),
        "veer": ([], jsig.Cohort(*harness.veer())),
    }
    for data, name in map(str.split, sys.stdin):
        steps, cohort = cohorts[data]
        learner = jsig.chain(*steps, jsig.recipe(name))
        result, seconds = harness.timed(jsig.cross_validate, learner, cohort)
        print(result.error, seconds, flush=True)


def compare(pythons, names):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    workers = [subprocess.Popen([python, "-W", "ignore", __file__], **pipes) for python in pythons]

    def ask(name, *together):
        for worker in together:
            print(name, file=worker.stdin, flush=True)
        return [list(map(float, worker.stdout.readline().split())) for worker in together]

    print(harness.table_head(["Recipe", "Oldest (s)", "Newest (s)", "Ratio", "Errors"]))
    for name in (f"{data} {recipe}" for recipe in names for data in ("colon", "veer")):
        errors = " and ".join(f"{error:.3f}" for error, _ in ask(name, *workers))
        turns = [[ask(name, worker)[0][1] for worker in workers] for _ in range(TURNS)]
        old, new = map(min, zip(*turns, strict=True))
        print(harness.table_row([name, f"{old:.3g}", f"{new:.3g}", f"{new / old:.2f}", errors]))
    for worker in workers:
        worker.communicate()


if __name__ == "__main__":
    compare(sys.argv[1:3], sys.argv[3:] or harness.classifiers()) if sys.argv[1:] else serve()
