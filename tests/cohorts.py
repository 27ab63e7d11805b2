"""Small seeded data sets. Tests that share a shape share their compilations."""

from pathlib import Path

import jax.numpy as jnp
import numpy as np
import pandas as pd

import jsig
from jsig.core import Features, TrainingSet


def gaussian(sizes=(15, 15), features=40, shift=1.5, seed=0):
    """Class k is shifted in features 3k to 3k + 2. Rows are in random order."""
    rng = np.random.default_rng(seed)
    y = rng.permutation(np.repeat(np.arange(len(sizes)), sizes))
    informative = np.arange(features) // 3 == y[:, None]
    return rng.normal(size=(len(y), features)) + shift * informative, y


def training_set(x, y, weight=None):
    weight = jnp.ones(len(y)) if weight is None else jnp.asarray(weight, float)
    return TrainingSet(
        Features.of(jnp.asarray(x, float)), np.asarray(y), weight, None, None, n_classes=max(y) + 1
    )


def named(x, y, classes=("normal", "tumour", "other")):
    samples = [f"s{row}" for row in range(len(x))]
    table = pd.DataFrame(x, samples, [f"g{column}" for column in range(x.shape[1])])
    return table, pd.Series(np.array(classes)[y], samples)


def demo():
    folder = Path(jsig.__file__).parent / "data"
    return jsig.read(folder / "golub_expression.tsv.gz", samples=folder / "golub_samples.tsv")


def nested_dlda(folds=3, **options):
    learner = jsig.chain(jsig.top_k("t", k=jsig.grid(2, 6, 20)), jsig.dlda())
    return jsig.tune(learner, jsig.kfold(folds), **options)


def prognostic(rows=60, features=30, effect=1.0, seed=0):
    """x and a sheet. The first two features and the age raise the hazard and the value."""
    rng = np.random.default_rng(seed)
    x, _ = named(rng.normal(size=(rows, features)), np.zeros(rows, int))
    age = rng.normal(60, 10, rows).round()
    risk = effect * (x["g0"] + x["g1"]) + (age - 60) / 15
    death, end = rng.exponential(5 * np.exp(-risk)), rng.uniform(2, 25, rows)
    sheet = {
        "time": np.minimum(death, end).round(1),
        "event": (death <= end).astype(int),
        "value": 10 + 2 * risk + rng.normal(size=rows),
        "label": np.where(risk + rng.logistic(size=rows) / 2 > 0, "poor", "good"),
        "age": age,
        "grade": rng.choice(["I", "II"], rows),
        "centre": np.array(["north", "south", "west"])[np.arange(rows) % 3],
    }
    return x, pd.DataFrame(sheet, x.index)


def outcome_of(sheet, kind):
    if kind == "survival":
        return jsig.survival(sheet["time"], sheet["event"])
    return jsig.continuous(sheet["value"]) if kind == "continuous" else sheet["label"]
