"""Whether stacking is honest about layers, what noise costs it, and how it does on real data.

    python benchmarks/layers.py PART... [--runs 100] [--seed 0] [--outcome KIND]...

The parts are simulated, pregnancy, tcga_acc, tcga_breast and speed.
"""

import argparse
import functools
import os
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd

import jsig

DATA = Path(os.environ.get("JSIG_DATA", Path(__file__).parents[2] / "shared" / "data")) / "layers"
FIGURES = {"classes": "auc", "survival": "concordance", "continuous": "r2"}
PATIENTS, WIDTH, LAYERS = 150, 100, "abcdef"


def outcome(kind, risk, rng):
    """And a number that rises with it."""
    if kind == "classes":
        return (y := 1 * (rng.logistic(1.5 * risk) > 0)), y - 0.5
    if kind == "continuous":
        return jsig.continuous(y := rng.normal(risk)), y - np.median(y)
    death, end = rng.exponential(np.exp(-risk)), rng.uniform(0.5, 3, len(risk))
    return jsig.survival(np.minimum(death, end), death < end), np.median(death) - death


def noise(rng):
    return {name: rng.normal(size=(PATIENTS, WIDTH)) for name in LAYERS}


def signal(layer):
    return layer[:, :3].sum(axis=1) / np.sqrt(3)


def lacking(layer, rows):
    return np.where(rows[:, None], np.nan, layer)


def simulated(options):
    plan = jsig.kfold(5, repeats=2)
    for kind in options.outcome or FIGURES:
        recipe = jsig.recipe(options.learner or ("dlda" if kind == "classes" else "compound"))
        validated = functools.partial(
            jsig.cross_validate, jsig.stack(recipe), plan=plan, groups=False
        )
        rng, rows, figure = np.random.default_rng(options.seed), [], FIGURES[kind]
        others = rng.spawn(1)[0]
        for _ in range(options.runs):
            # All is noise, and five layers are measured mostly in patients of one outcome.
            x, (y, high) = noise(rng), outcome(kind, np.zeros(PATIENTS), rng)
            for name in LAYERS[1:]:
                x[name] = lacking(x[name], rng.random(PATIENTS) < np.where(high > 0, 0.1, 0.85))
            result = validated(x, y)
            row = {f"noise: {figure}": getattr(result, figure)}
            row["noise: a layer adds"] = np.mean([own.adds for own in result.layers.values()])

            # a and b have signals of their own, c echoes a, and some patients lack b, c or d.
            x = noise(rng)
            y, _ = outcome(kind, 1.5 * (signal(x["a"]) + signal(x["b"])), rng)
            x["c"] = x["a"] + 0.3 * x["c"]
            x |= {name: lacking(x[name], rng.random(PATIENTS) < 0.25) for name in "bcd"}
            result = validated(x, y)
            adds = {name: own.adds for name, own in result.layers.items()}
            row |= {"own signal adds": adds["b"], "echo adds": adds["c"]}
            row["own signal: interval above 0"] = result.layers["b"].added_value.interval[0] > 0
            row["noise adds"] = np.mean([adds[name] for name in "def"])
            row["fewest has b and no noise"] = sum(
                share for own, share in result.fewest_layers.items() if "b" in own and own[-1] < "d"
            )
            row["calibration slope"] = result.calibration_slope.estimate

            x = noise(rng)
            y, _ = outcome(kind, 1.2 * signal(x["a"]), rng)
            alone = jsig.cross_validate(recipe, x["a"], y, plan, groups=False)
            row["five of noise cost"] = getattr(alone, figure) - getattr(validated(x, y), figure)

            # As above, but each signal is a pathway that moves ten features together.
            x, pathways = noise(others), others.normal(size=(2, PATIENTS))
            x["a"][:, :10] += pathways[0, :, None]
            x["b"][:, :10] += pathways[1, :, None]
            x["b"] = lacking(x["b"], others.random(PATIENTS) < 0.25)
            y, _ = outcome(kind, 1.5 * pathways.sum(axis=0), others)
            row["own pathway adds"] = validated(x, y).layers["b"].adds
            rows.append(row)
        found = pd.DataFrame(rows).astype(float).agg(["mean", "sem"]).T
        print(kind, found.round(3).to_string(), sep="\n", flush=True)


def cohort_of(name, **options):
    files = {own.name.split(".")[0]: own for own in sorted((DATA / name).glob("*.gz"))}
    return jsig.read_cohort(files, samples=DATA / name / "samples.tsv", **options)


def shown(name, result, figure):
    print(f"{name:<34} {figure} {getattr(result, figure):.3f}, n = {result.n_patients}", flush=True)


def pregnancy(options):
    cohort = cohort_of("pregnancy", value="value", group="subject")
    stacked = jsig.validate(cohort, "lasso", repeats=3).results["lasso"]
    shown("stacked", stacked, "r2")
    whole = jsig.Cohort(cohort.x, cohort.y, groups=cohort.groups)
    shown("concatenated", jsig.validate(whole, "lasso", repeats=3).results["lasso"], "r2")
    for name, own in stacked.layers.items():
        shown(f"{name} alone", own.alone, "r2")


def tcga_acc(options):
    cohort = cohort_of("tcga_acc", time="time", event="event")
    stacked = jsig.validate(cohort, "lasso", repeats=3).results["lasso"]
    shown("stacked", stacked, "concordance")
    # The stack logs the layers of counts by itself.
    x = cohort.x.apply(
        lambda own: np.log2(own + 1) if own.name.startswith(("mrna", "mirna")) else own
    )
    for name, kept in [("concatenated, gaps imputed", x), ("complete patients only", x.dropna())]:
        result = jsig.validate(jsig.Cohort(kept, cohort.y), "lasso", repeats=3).results["lasso"]
        shown(name, result, "concordance")
    print(stacked.layer_table.round(3).to_string())


def tcga_breast(options):
    training = cohort_of("tcga_breast", keep=["split=train"])
    files = {name: DATA / "tcga_breast" / f"{name}.tsv.gz" for name in ("mrna", "mirna")}
    for recipe in ("pam", "lasso", "pls", "sparse-pls"):
        signature = jsig.train(training, recipe)
        sheet = DATA / "tcga_breast" / "samples.tsv"
        test = jsig.read_cohort(files, signature=signature, samples=sheet, keep=["split=test"])
        result = jsig.evaluate(signature, test)
        print(f"{recipe}: {result.error * result.n_patients:.0f} errors in {result.n_patients}")


def timed(learner, x, cohort):
    """The first call, and a warm one."""
    seconds, plan = [], jsig.kfold(10, repeats=3)
    for _ in range(2):
        start = time.perf_counter()
        jsig.cross_validate(learner, x, cohort.y, plan, groups=cohort.groups).to_dict()
        seconds.append(time.perf_counter() - start)
    return np.array(seconds)


def speed(options):
    os.environ["JSIG_CACHE"] = "off"
    for name, given in [("tcga_breast", {}), ("labor", {"value": "value", "group": "subject"})]:
        cohort = cohort_of(name, **given)
        layers = {own: cohort.one_layer(own).x for own in cohort.layers}
        for learner in ("lasso", "pls"):
            recipe = jsig.recipe(learner)
            if any(x.isna().any(axis=None) for x in layers.values()):
                recipe = jsig.chain(jsig.impute(), recipe)
            apart = sum(timed(recipe, x, cohort) for x in layers.values())
            stacked = timed(jsig.stack(recipe), layers, cohort)
            times = (
                f"{a:.1f} s against {b:.1f} s ({a / b:.2f}x)"
                for a, b in zip(stacked, apart, strict=True)
            )
            print(name, learner, "first {}, warm {}".format(*times), flush=True)


if __name__ == "__main__":
    parts = {own.__name__: own for own in (simulated, pregnancy, tcga_acc, tcga_breast, speed)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="+", choices=parts)
    parser.add_argument("--runs", type=int, default=100)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--learner")
    parser.add_argument("--outcome", action="append", choices=FIGURES)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", UserWarning)
    for part in arguments.parts:
        print(f"== {part} ==")
        parts[part](arguments)
