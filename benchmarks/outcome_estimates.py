"""Do the figures for survival, values and covariates mean what they say?

    python benchmarks/outcome_estimates.py {coverage,levels,winner,panel} [--cohorts N]

coverage: how often each 95% interval holds the figure of the signature on 1,000 new patients.
levels: how often each test rejects when there is nothing to find.
winner, panel: on noise, the pick's own figures, those to report, and how often those beat chance.
"""

import argparse
import itertools
import warnings

import harness
import numpy as np
import pandas as pd

import jsig

KINDS = ["classes", "survival", "continuous"]
FEATURES, PLAN = 200, jsig.kfold(5)
FILTER = jsig.top_k("association", k=jsig.grid(3, 10, 30))
LEARNERS = {
    "compound": jsig.tune(jsig.chain(FILTER, jsig.compound()), PLAN),
    "lasso": jsig.lasso(0.5, relative=True),
    "dlda": jsig.chain(jsig.top_k("t", k=10), jsig.dlda()),
}


def cohort(kind, patients, effect, rng, age_effect=0.0, echo=0.0):
    """Five genes have `effect` together. Twenty others correlate with the age by `echo`."""
    x, age = rng.normal(size=(patients, FEATURES)), rng.normal(size=(patients, 1))
    x[:, 5:25] = echo * age + np.sqrt(1 - echo**2) * x[:, 5:25]
    risk = effect * x[:, :5].sum(axis=1) / np.sqrt(5) + age_effect * age[:, 0]
    if kind == "survival":
        death, end = rng.exponential(np.exp(-risk)), rng.uniform(0, 3, patients)
        return x, jsig.survival(np.minimum(death, end), death <= end), age
    value = risk + rng.normal(size=patients)
    return x, jsig.continuous(value) if kind == "continuous" else value > 0, age


def coverage(cohorts, kinds, first_seed):
    for kind, name, patients, effect in itertools.product(
        [own for own in kinds if own != "classes"], ["compound", "lasso"], [50, 150], [0, 1.2]
    ):
        rng, rows = np.random.default_rng(first_seed), []
        has_age = name == "lasso"
        for seed in range(cohorts):
            (x, y, age), new = (cohort(kind, n, effect, rng, has_age) for n in (patients, 1000))
            ages = [{"covariates": own} if has_age else {} for own in (age, new[2])]
            result = jsig.cross_validate(LEARNERS[name], x, y, PLAN, key=seed, **ages[0])
            truth = jsig.evaluate(jsig.fit(LEARNERS[name], x, y, **ages[0]), *new[:2], **ages[1])
            others = ["r2"]
            if kind == "survival":
                result, truth = result.at(0.6), truth.at(0.6)
                others = ["uno_concordance", "auc", "brier"]
            pairs = {result._main.metric.name: (result.interval, truth._main.estimate)}
            pairs |= {
                own: (getattr(result, f"{own}_interval"), getattr(truth, own)) for own in others
            }
            if has_age:
                pairs["added_value"] = result.added_value.interval, truth.added_value.estimate
            row = {own: low <= true <= high for own, ((low, high), true) in pairs.items()}
            rows.append(row | {"mean": getattr(result, "concordance" if others[1:] else "r2")})
        yield [kind, name + " + age" * has_age, patients, effect], pd.DataFrame(rows).mean()


def levels(cohorts, kinds, first_seed):
    cases = [(kind, "compound", None) for kind in ("survival", "continuous")]
    for kind, echo in itertools.product(["survival", "continuous", "classes"], [0.0, 0.7]):
        cases += [
            (kind, name, echo) for name in ("lasso", "dlda" if kind == "classes" else "compound")
        ]
    for kind, name, echo in (case for case in cases if case[0] in kinds):
        rng, rows = np.random.default_rng(first_seed), []
        learner = (
            LEARNERS[name]
            if name != "compound"
            else jsig.chain(jsig.top_k("association", k=10), jsig.compound())
        )
        for seed in range(cohorts):
            x, y, age = cohort(kind, 80, 0, rng, echo is not None, echo or 0)
            given = {"key": seed, "covariates": None if echo is None else age}
            test = jsig.permutation_test(learner, x, y, PLAN, permutations=19, **given)
            rows.append({"permutation": test.p_value <= 0.05})
            if test.log_rank is not None:
                rows[-1]["log_rank"] = test.log_rank.p_value <= 0.05
            if echo is not None:
                added = jsig.cross_validate(learner, x, y, PLAN, **given).added_value
                rows[-1]["interval above 0"] = added.interval[0] > 0
        yield (
            [kind, name, "no covariate" if echo is None else f"echo {echo}"],
            pd.DataFrame(rows).mean(),
        )


def beats_chance(result):
    """Whether the main figure's interval lies wholly on the good side."""
    if result.outcome == "classes":
        return {"error": result.interval[1] < 0.5, "AUC": result.auc_interval[0] > 0.5}
    if result.outcome == "survival":
        return {"concordance": result.interval[0] > 0.5}
    return {"r2": result.r2_interval[0] > 0}


def of_pick(compared):
    table = compared.corrected[["own", "corrected"]].dropna().stack()
    beats = {f"{name} beats chance": own for name, own in beats_chance(compared.reported).items()}
    return dict(zip(table.index.map(" ".join), table, strict=True)) | beats


def winner(cohorts, kinds, first_seed):
    for kind in kinds:
        rng = np.random.default_rng(first_seed)
        model = jsig.dlda() if kind == "classes" else jsig.ridge(1.0)
        sizes = [k * k // 2 + 1 for k in range(1, 21, 2)]
        learners = [jsig.chain(jsig.top_k("association", k=k, max_k=200), model) for k in sizes]
        rows = [
            of_pick(jsig.compare(learners, *cohort(kind, 60, 0, rng)[:2], key=seed))
            for seed in range(cohorts)
        ]
        yield [kind], pd.DataFrame(rows).mean()


def panel(cohorts, kinds, first_seed):
    for kind in kinds:
        rng, rows = np.random.default_rng(first_seed), []
        for seed in range(cohorts):
            found = jsig.panel(*cohort(kind, 60, 0, rng)[:2], sizes=[1, 3, 10], key=seed)
            rows.append(of_pick(found.comparison))
        yield [kind], pd.DataFrame(rows).mean()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["coverage", "levels", "winner", "panel"])
    parser.add_argument("--cohorts", type=int, default=200)
    parser.add_argument("--outcomes", nargs="+", choices=KINDS, default=KINDS)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    warnings.simplefilter("ignore", UserWarning)
    for case, figures in globals()[options.part](options.cohorts, options.outcomes, options.seed):
        cells = [f"{name} {share:.3f}" for name, share in figures.items()]
        print(harness.table_row([*map(str, case), ", ".join(cells)]), flush=True)
