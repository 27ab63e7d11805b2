"""Whether the clinical tables' tests hold their level, and their intervals cover.

    python benchmarks/clinical_estimates.py PART... [--runs 500] [--seed 0]

The parts are external, validated, permuted, pooled, planned and random. Each prints the share of
simulated cohorts in which something happened; `planned` prints widths over the promised one.
"""

import argparse
import itertools
import warnings

import numpy as np
import pandas as pd
import scipy

import jsig

KINDS = ("survival", "classes", "continuous")
HORIZON, LEVEL = 0.7, 0.05


def outcome(kind, risk, rng):
    """The risk is the true log hazard, log odds or mean. Times are tied in twentieths."""
    if kind == "classes":
        return pd.Series(1 * (rng.logistic(risk) > 0))
    if kind == "continuous":
        return jsig.continuous(pd.Series(rng.normal(risk)))
    death = np.ceil(20 * rng.exponential(np.exp(-risk))) / 20
    end = rng.integers(5, 50, len(risk)) / 20
    return jsig.survival(pd.Series(np.minimum(death, end)), pd.Series(death <= end))


def genes(rows, count, rng):
    return pd.DataFrame(rng.normal(size=(rows, count))).add_prefix("g")


def imported(kind, **weights):
    known = (
        {f"(survival at {HORIZON})": np.exp(-HORIZON)} if kind == "survival" else {"(intercept)": 0}
    )
    return jsig.from_weights(weights | known, kind)


def effect_of(result):
    return getattr(result, result._names.outcome.regression.name)


def holds(interval, truth):
    return interval[0] <= truth <= interval[1]


def shares(run, runs):
    return pd.DataFrame([run() for _ in range(runs)], dtype=float).mean()


def visits(kind, patients, most, runs, rng):
    """Each patient has from one to `most` outcomes, which are much alike. The score is noise."""
    patient = np.repeat(np.arange(patients), 1 + np.arange(patients) % most)
    signature = imported(kind, g0=1)

    def run():
        score, value = rng.normal(size=(2, patients))[:, patient] + rng.normal(
            0, 0.2, (2, len(patient))
        )
        y = jsig.continuous(value)
        if kind == "survival":
            y = jsig.survival(np.exp(value), (rng.random(patients) < 0.8)[patient])
        result = jsig.evaluate(signature, pd.DataFrame({"g0": score}), y, groups=patient)
        found = {
            "level: effect": effect_of(result).p_value <= LEVEL,
            "covers: slope": holds(result.calibration_slope.interval, 0),
        }
        if kind == "survival":
            return found | {"level: log-rank": result.to_dict()["log_rank_p_value"] <= LEVEL}
        return found | {"covers: in the large": holds(result.calibration_in_the_large.interval, 0)}

    return shares(run, runs)


def external(kind, rows, runs, rng):
    """g0 and g1 are equally strong. g2 is noise, and g3 echoes g0, which is also a covariate."""
    true, first, second = imported(kind, g0=0.5, g1=0.5), imported(kind, g0=1), imported(kind, g1=1)
    noise, echo = imported(kind, g2=1), imported(kind, g3=1)
    shown = float if kind == "continuous" else np.exp

    def run():
        x = genes(rows, 4, rng)
        x["g3"] = 0.8 * x["g0"] + 0.6 * x["g3"]
        risk = (0.5 * x["g0"] + 0.5 * x["g1"]).to_numpy()
        cohort = jsig.Cohort(x, outcome(kind, risk, rng), groups=False)
        beside = cohort.replace(covariates=x[["g0"]])
        right = jsig.evaluate(true, beside)
        rivals = jsig.evaluate(first, cohort, against={"second": second}).differences.iloc[0]
        echoed, effect = jsig.evaluate(echo, beside), shown(risk.std(ddof=1))
        found = {
            "level: effect": effect_of(jsig.evaluate(noise, cohort)).p_value <= LEVEL,
            "level: adjusted": echoed.adjusted.p_value <= LEVEL,
            "level: rivals": rivals["p_value"] <= LEVEL,
            "covers: effect": holds(effect_of(right).interval, effect),
            "covers: adjusted": holds(right.adjusted.interval, effect),
            "covers: slope": holds(right.calibration_slope.interval, 1),
            "covers: in the large": holds(
                right.calibration_in_the_large.interval, kind == "survival"
            ),
            "covers: rivals": holds(rivals[["interval_low", "interval_high"]].tolist(), 0),
        }
        if kind == "survival":
            band = right.kaplan_meier.query("risk_group == 'high' and time <= @HORIZON").iloc[-1]
            truth = np.exp(-HORIZON * np.exp(risk[risk > np.median(risk)])).mean()
            found["covers: band"] = band["interval_low"] <= truth <= band["interval_high"]
            found["level: proportional hazards"] = right.proportional_hazards <= LEVEL
        return found

    return shares(run, runs)


def learner_for(kind):
    return jsig.chain(
        jsig.top_k("association", k=10), jsig.dlda() if kind == "classes" else jsig.compound()
    )


def with_covariate(kind, rows, effect, rng):
    """Five of 100 genes echo the covariate, and five others have the `effect`."""
    x, age = genes(rows, 100, rng), rng.normal(size=rows)
    x.iloc[:, 5:10] = 0.7 * age[:, None] + 0.7 * x.iloc[:, 5:10]
    x.iloc[:, :5] = 0.7 * rng.normal(size=(rows, 1)) + 0.7 * x.iloc[:, :5]
    risk = 0.7 * age + effect * x.iloc[:, :5].mean(axis=1).to_numpy()
    covariates = pd.DataFrame({"age": age})
    return jsig.Cohort(x, outcome(kind, risk, rng), covariates=covariates, groups=False)


def validated(kind, effect, runs, rng):
    """After cross-validation, against the fit on all 120 patients in 2,000 new ones."""
    learner, plan = learner_for(kind), jsig.kfold(10, repeats=2)

    def run():
        cohort, new = (with_covariate(kind, rows, effect, rng) for rows in (120, 2000))
        result = jsig.cross_validate(learner, cohort, plan)
        truth = jsig.evaluate(jsig.fit(learner, cohort), new, keep_training=True)
        found = {
            "adds": result.adds_to_covariates,
            "adds, by the difference": result.added_value.interval[0] > 0,
            "covers: effect": holds(effect_of(result).interval, effect_of(truth).estimate),
            "covers: slope": holds(
                result.calibration_slope.interval, truth.calibration_slope.estimate
            ),
            "covers: in the large": holds(
                result.calibration_in_the_large.interval, truth.calibration_in_the_large.estimate
            ),
        }
        if np.isfinite([truth.adjusted.estimate, result.adjusted.estimate]).all():
            found["covers: adjusted"] = holds(result.adjusted.interval, truth.adjusted.estimate)
        if kind == "survival":
            found["changes with time"] = (result.proportional_hazards or 1) <= LEVEL
        return found

    return shares(run, runs)


def permuted(kind, effect, runs, rng):
    def run():
        cohort, seed = with_covariate(kind, 120, effect, rng), int(rng.integers(2**30))
        found = jsig.validate(
            cohort, learner_for(kind), folds=5, repeats=1, permutations=19, seed=seed
        )
        (own,) = found.learners.values()
        return {
            "adds": own.result.adds_to_covariates,
            "adds, by the main figure": own.permutation.p_value <= LEVEL,
            "adds, without permutations": own.result.adjusted.interval[0] > (kind != "continuous"),
        }

    return shares(run, runs)


def pooled(count, spread, runs, rng):
    """Cohorts of 60 to 200, whose log hazard ratios vary around 0.6."""
    signature, slopes, x = imported("survival", g0=1), np.linspace(-1, 2.2, 17), genes(6000, 1, rng)
    curve = [
        jsig.evaluate(
            signature, x, outcome("survival", own * x["g0"].to_numpy(), rng), groups=False
        ).concordance
        for own in slopes
    ]
    concordance = np.polynomial.Polynomial.fit(slopes, scipy.special.logit(curve), 5)

    def run():
        *own, following = rng.normal(0.6, spread, count + 1)
        study = np.arange(count).repeat(rng.permutation(np.linspace(60, 200, count).astype(int)))
        x = genes(len(study), 1, rng)
        y = outcome("survival", np.take(own, study) * x["g0"].to_numpy(), rng)
        result = jsig.evaluate(signature, jsig.Cohort(x, y, cohort=study, groups=False))
        ratio = result._cohort_effects["hazard_ratio"][1]
        typical, ahead = scipy.special.expit(concordance(np.array([0.6, following])))
        found = {"pooled concordance": holds(result.interval, typical)}
        found["pooled hazard ratio"] = holds(ratio.interval, np.exp(0.6))
        if count >= 4:
            found["next concordance"] = holds(result.pooled.prediction_interval, ahead)
            found["next hazard ratio"] = holds(ratio.prediction_interval, np.exp(following))
        return found

    return shares(run, runs)


def planned(kind, source, runs, rng):
    """From a pilot of 150: a test set, or the cross-validation of a compound score."""
    asked = {
        "survival": {"concordance": 0.1, "auc": 0.15},
        "classes": {"error": 0.1, "auc": 0.1, "sensitivity": 0.15},
        "continuous": {"rmse": 0.2, "r2": 0.15},
    }[kind] | {"calibration_slope": 0.4}

    def cohort(rows):
        x = genes(rows, 5, rng)
        return jsig.Cohort(x, outcome(kind, 0.4 * x.sum(axis=1).to_numpy(), rng), groups=False)

    def run():
        pilot, found = cohort(150), {}
        signature = imported(kind, **dict.fromkeys(pilot.x, 0.4))
        result = jsig.evaluate(signature, pilot)
        if source == "validation":
            learner = jsig.chain(jsig.top_k("association", k=5), jsig.ridge(0.01))
            signature, result = jsig.fit(learner, pilot), jsig.cross_validate(learner, pilot)
        at = {"horizon": HORIZON} if kind == "survival" else {}
        result = result.at(HORIZON) if at else result
        for metric, width in asked.items():
            size = jsig.sample_size(result, width, metric).patients
            told = jsig.evaluate(signature, cohort(size), keep_training=True, **at).to_dict()
            ends = told.get(f"{metric}_interval", told["interval"])
            found[metric] = np.ptp(told[metric]["interval"] if "slope" in metric else ends) / width
        return found

    return shares(run, runs)


def random(kind, own_genes, runs, rng):
    """A third of 300 genes follow one factor that bears on the outcome. Five others do so alone."""

    def run():
        x, factor = genes(150, 300, rng), rng.normal(size=150)
        x.iloc[:, 200:] += factor[:, None]
        y = outcome(kind, 0.5 * factor + 0.5 * x.iloc[:, :5].sum(axis=1).to_numpy(), rng)
        members = (
            x.columns[:5] if own_genes == "planted" else rng.choice(x.columns, 5, replace=False)
        )
        signature = imported(kind, **dict.fromkeys(members, 1))
        found = jsig.random_signatures(
            signature, x, y, groups=False, count=99, key=int(rng.integers(2**30))
        )
        return (found.table["p_value"] <= LEVEL).to_dict() | {"verdict": found.p_value <= LEVEL}

    return shares(run, runs)


PARTS = {
    visits: (["survival", "continuous"], [20, 60], [3, 10]),
    external: (KINDS, (60, 200)),
    validated: (KINDS, (0.0, 1.0)),
    permuted: (KINDS[:2], (0.0, 1.0)),
    pooled: ((3, 4, 8), (0.1, 0.3)),
    planned: (KINDS, ("test set", "validation")),
    random: (KINDS[:2], ("random", "planted")),
}

if __name__ == "__main__":
    known = {part.__name__: part for part in PARTS}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="+", choices=known)
    parser.add_argument("--runs", type=int, default=500)
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args()
    warnings.simplefilter("ignore", UserWarning)
    for part in map(known.get, given.parts):
        rng = np.random.default_rng(given.seed)
        table = {case: part(*case, given.runs, rng) for case in itertools.product(*PARTS[part])}
        print(f"{part.__name__}\n{pd.DataFrame(table).round(3).to_string()}\n", flush=True)
