"""Bias and spread of every error estimate, and coverage of every interval, by simulation.

The learner is a t filter (10 of 200 genes) with DLDA. It is linear and the classes are Gaussian,
so the true error, sensitivity, specificity and AUC of the signature fitted on all patients have
closed forms. Prints Markdown tables, and fails if the default interval misses its promises.
"""

import argparse
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
from scipy import special

import jsig
from jsig.numerics.intervals import wilson

LEARNER = jsig.chain(jsig.top_k("t", k=10), jsig.dlda())
GENES, PLANTED = 200, 10
SHIFTS = {"none": 0.0, "weak": 0.6, "strong": 1.2}
REPLICATE_NOISE = 0.5
PLANS = {"10-fold": jsig.kfold(10), "10 x 10": jsig.kfold(10, repeats=10), "LOO": jsig.loo()}
WIDEST_WITHOUT_SIGNAL = {40: 0.42, 100: 0.28}


class Setting(NamedTuple):
    replicates: int
    n: int
    signal: str

    def studies(self, data_sets):
        """Each setting has seeds of its own."""
        first = SETTINGS.index(self) * 10_000
        for seed in range(first, first + data_sets):
            study = jsig.simulate(
                self.n,
                GENES,
                planted=PLANTED,
                shift=SHIFTS[self.signal],
                replicates=self.replicates,
                replicate_noise=REPLICATE_NOISE * (self.replicates > 1),
                key=seed,
            )
            groups = study.groups.to_numpy() if self.replicates > 1 else None
            means = SHIFTS[self.signal] * study.x.columns.isin(study.planted)
            yield Study(study.x.to_numpy(np.float32), study.y.to_numpy(), groups, means, seed)

    @property
    def variance(self):
        """Of a gene's mean over a patient's samples. With two, the mean score decides the call."""
        return 1 + (self.replicates > 1) * REPLICATE_NOISE**2 / self.replicates


class Study(NamedTuple):
    x: np.ndarray
    y: np.ndarray
    groups: np.ndarray | None
    means: np.ndarray  # of class 1; class 0 has mean 0
    seed: int


SETTINGS = [Setting(*size, signal) for size in [(1, 40), (1, 100), (2, 40)] for signal in SHIFTS]


@jax.jit
def score_at_origin_and_slope(study):
    signature = jsig.fit(LEARNER, study.x, study.y, n_classes=2)

    def log_odds(row):
        return jnp.diff(jnp.log(jsig.predict_proba(signature, row[None])[0]))[0]

    return jax.value_and_grad(log_odds)(jnp.zeros(GENES))


def truth(setting, study):
    """The figures in the population of the signature that is fitted on all patients."""
    offset, slope = jax.device_get(score_at_origin_and_slope(study))
    gap, spread = slope @ study.means, np.sqrt(setting.variance * slope @ slope)
    found, cleared = special.ndtr((offset + gap) / spread), special.ndtr(-offset / spread)
    return {
        "error": 1 - (found + cleared) / 2,
        "sensitivity": found,
        "specificity": cleared,
        "auc": special.ndtr(gap / spread / np.sqrt(2)),
    }


@jax.jit
def validate(study, plan):
    options = {"groups": study.groups, "key": study.seed, "n_classes": 2}
    return jsig.cross_validate(LEARNER, study.x, study.y, plan, **options)


def cross_validated(study):
    """Rows of (quantity, method, estimate, low, high)."""
    for name, plan in PLANS.items():
        result = jax.device_get(validate(study, plan))
        yield "error", name, result.error, *result.interval
        for quantity in ("sensitivity", "specificity", "auc"):
            yield (
                quantity,
                name,
                getattr(result, quantity),
                *getattr(result, f"{quantity}_interval"),
            )
        if name == "10 x 10":
            for method, interval in rejected_intervals(result).items():
                yield "error", method, np.nan, *interval


def rejected_intervals(result):
    """The intervals that jsig does not print, for one result of repeated cross-validation."""
    table = result.predictions
    fold = (10 * table.repeat + table.fold).to_numpy()
    errors = np.bincount(fold, table.label != table.predicted) / np.bincount(fold)
    reach = special.stdtrit(len(errors) - 1, 0.975) * errors.std(ddof=1) * np.array([-1, 1])
    return {
        "Wilson on n": wilson(np.float64(result.error), result.n_patients),
        "corrected t": result.error + reach * np.sqrt(1 / len(errors) + 1 / 9),
        "spread of folds": result.error + reach / np.sqrt(len(errors)),
    }


def bootstrapped(study):
    options = {"replicates": 50, "groups": study.groups, "key": study.seed}
    found = jsig.bootstrap_error(LEARNER, study.x, study.y, **options)
    yield "error", "apparent", found.apparent, np.nan, np.nan
    yield "error", "LOO bootstrap", found.leave_one_out, np.nan, np.nan
    yield "error", ".632", found.error_632, np.nan, np.nan
    yield "error", ".632+", found.error_632_plus, np.nan, np.nan


def twice_cross_validated(study):
    options = {"repeats": 10, "groups": study.groups, "key": study.seed}
    found = jsig.bates_interval(LEARNER, study.x, study.y, **options)
    yield "error", "Bates", found.error, *found.interval


def simulate(setting, data_sets, methods=(cross_validated, bootstrapped, twice_cross_validated)):
    rows = []
    # Fits this small run faster side by side than one at a time.
    with jsig.execution(batch_size=10, threads=1, progress=False):
        for study in setting.studies(data_sets):
            true = truth(setting, study)
            rows += [(*setting, true[row[0]], *row) for method in methods for row in method(study)]
    columns = [*Setting._fields, "truth", "quantity", "method", "estimate", "low", "high"]
    table = pd.DataFrame(rows, columns=columns)
    covers = (table.low <= table.truth) & (table.truth <= table.high)
    return table.assign(
        miss=table.estimate - table.truth,
        covers=covers.astype(float).where(table.low.notna()),
        width=table.high - table.low,
    )


def summary(table):
    """A row for each setting, quantity and method."""
    return table.groupby(["replicates", "n", "signal", "quantity", "method"], sort=False).agg(
        truth=("truth", "mean"),
        bias=("miss", "mean"),
        spread=("miss", "std"),
        coverage=("covers", "mean"),
        width=("width", "mean"),
    )


def print_table(title, rows, cell):
    print(f"\n{title}\n")
    for position, (setting, own) in enumerate(rows.groupby(level=[0, 1, 2], sort=False)):
        if position == 0:
            methods = [name[-1] for name in own.index]
            print(f"| Replicates | n | Signal | Truth | {' | '.join(methods)} |")
            print("|" + "---|" * (4 + len(methods)))
        cells = [*map(str, setting), f"{own.truth.iloc[0]:.3f}", *map(cell, own.itertuples())]
        print(f"| {' | '.join(cells)} |")


def report(figures):
    errors = figures.xs("error", level="quantity")
    estimated = errors[errors.bias.notna()]
    print_table("Error: bias (spread)", estimated, lambda r: f"{r.bias:+.3f} ({r.spread:.3f})")
    for quantity, rows in figures[figures.width.notna()].groupby(level="quantity", sort=False):
        title = f"Intervals for the {quantity.replace('auc', 'AUC')}: coverage (mean width)"
        print_table(title, rows, lambda r: f"{r.coverage:.0%} ({r.width:.2f})")

    default = figures[figures.index.isin(list(PLANS), level="method")]
    noise = errors.xs(("none", "10-fold"), level=("signal", "method"))
    widest = noise.index.get_level_values("n").map(WIDEST_WITHOUT_SIGNAL)
    print(f"\nLowest coverage of any default interval: {default.coverage.min():.3f}")
    if default.coverage.min() < 0.9 or (noise.width > widest).any():
        raise SystemExit("The default interval is too narrow or too wide.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data-sets", type=int, default=300)
    data_sets = parser.parse_args().data_sets
    report(summary(pd.concat([simulate(setting, data_sets) for setting in SETTINGS])))
