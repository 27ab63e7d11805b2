"""Effects, calibration, pooling and decision curves, against R and dcurves.

    python benchmarks/clinical_agreement.py [--fixture FILE]

It runs on two real data sets with tied times and unknown covariates. `--fixture` writes the peers'
figures for a simulated one, which the tests hold jsig to.
"""

import argparse
import json
import sys
from pathlib import Path

import harness
import numpy as np
import pandas as pd

import jsig

TOLERANCE, THRESHOLDS = 2e-4, [0.1, 0.2, 0.3, 0.4]
WEIGHTS = {"AURKA": 0.4, "ESR1": -0.15, "VEGFA": 0.2}


def real(name):
    folder = harness.DATA / "outcomes" / name
    x, _ = harness.outcome(name)
    sheet = pd.read_csv(folder / "samples.tsv", sep="\t", index_col=0).loc[x.index]
    genes = x.reindex(columns=list(WEIGHTS)).dropna(axis=1)
    return genes - genes.groupby(sheet["cohort"]).transform("mean"), sheet


def simulated():
    rng = np.random.default_rng(0)
    x = pd.DataFrame(rng.normal(size=(160, 3)), columns=list(WEIGHTS))
    sheet = pd.DataFrame({"age": rng.normal(60, 10, 160).round(), "cohort": np.arange(160) % 4})
    sheet["grade"] = rng.choice([1, 2, 3, np.nan], 160, p=[0.3, 0.3, 0.35, 0.05])
    risk = x["AURKA"] * sheet["cohort"] * 0.4 + (sheet["age"] - 60) / 20
    death, end = np.ceil(rng.exponential(12 * np.exp(-risk))), rng.integers(3, 25, 160)
    return x, sheet.assign(time=np.minimum(death, end), event=1 * (death <= end))


def figures(x, sheet):
    """jsig's figures, and what the peers need for theirs."""
    horizon, weights = float(sheet["time"].median()), {gene: WEIGHTS[gene] for gene in x}
    clinical = sheet[["age"]].assign(grade=sheet["grade"].astype("Int64").astype("category"))
    y, usual = jsig.survival(sheet["time"], sheet["event"]), {"groups": False}
    prognostic = jsig.from_weights(weights | {f"(survival at {horizon})": 0.75}, "survival")
    timed = jsig.evaluate(prognostic, x, y, covariates=clinical, **usual)
    cohorts = jsig.evaluate(prognostic, jsig.Cohort(x, y, cohort=sheet["cohort"], **usual))
    weights["(intercept)"] = -0.7
    classes, values = (
        jsig.evaluate(jsig.from_weights(weights, kind), x, own, covariates=clinical, **usual)
        for kind, own in [
            ("classes", sheet["event"]),
            ("continuous", jsig.continuous(sheet["time"])),
        ]
    )
    curve = timed.kaplan_meier.query("risk_group == 'high' and time <= @horizon").iloc[-1]
    pooled = cohorts.to_dict()["pooled"]
    features = jsig.feature_table(prognostic, x, y, **usual).loc[x.columns]

    def flat(effect):
        return [effect[0], *effect[1], *filter(None, effect[2:])]

    def meta(own):
        common = own["common"]["estimate"], *own["common"]["interval"]
        return [own["estimate"], *own["interval"], *common, own["i2"]]

    ours = {
        "hazard ratio": flat(timed.hazard_ratio),
        "hazard ratio of risk groups": timed.effects.iloc[1, :4],
        "adjusted hazard ratio": flat(timed.adjusted),
        "adjusted hazard ratio of age": timed.effects.loc["age"].iloc[4:],
        "hazard ratio within cohorts": flat(cohorts.hazard_ratio),
        "proportional hazards": [timed.proportional_hazards, cohorts.proportional_hazards],
        "calibration slope of survival": flat(timed.calibration_slope),
        "Kaplan-Meier band": curve[["survival", "interval_low", "interval_high"]],
        "pooled hazard ratio": meta(pooled["hazard_ratio"]),
        "pooled concordance": meta(pooled),
        "hazard ratios of features": features[["hazard_ratio", "p_value"]].T,
        "odds ratio": flat(classes.odds_ratio),
        "adjusted odds ratio": flat(classes.adjusted),
        "calibration slope of classes": flat(classes.calibration_slope),
        "calibration intercept": flat(classes.calibration_in_the_large[:2]),
        "difference": flat(values.difference),
        "adjusted difference": flat(values.adjusted),
    }
    for name, result in {"survival": timed, "classes": classes}.items():
        curve = jsig.decision_curve(result, THRESHOLDS)
        ours[f"net benefit of {name}"] = curve[["signature", "treat all"]].T
    score = x @ pd.Series(WEIGHTS)[x.columns]
    patients = sheet[["time", "event", "age", "grade", "cohort"]].assign(
        score=score - 0.7, high=1 * (timed.predictions["risk_group"] == "high").to_numpy()
    )
    concordances = cohorts.by_batch[["concordance", "interval_low", "interval_high"]].to_numpy()
    given = {"patients": patients, "concordances": concordances, "horizon": horizon, "genes": x}
    return {name: np.asarray(own, float) for name, own in ours.items()}, given


def peers(patients, genes, horizon, concordances):
    import dcurves

    columns = patients.astype(object).where(patients.notna(), None).to_dict("list")
    given = {"genes": genes.to_numpy(), "horizon": horizon, "concordances": concordances}
    found = harness.run_r("clinical_agreement.R", patients=columns, **given)
    score = patients["score"]
    timed = {"time": horizon, "time_to_outcome_col": "time"}
    for name, risk, more in [
        ("survival", 1 - 0.75 ** np.exp(score + 0.7), timed),
        ("classes", 1 / (1 + np.exp(-score)), {}),
    ]:
        table = patients[["time", "event"]].assign(risk=risk).reset_index(drop=True)
        curve = dcurves.dca(table, "event", ["risk"], THRESHOLDS, **more)
        benefit = curve.pivot(index="model", columns="threshold", values="net_benefit")
        found[f"net benefit of {name}"] = benefit.loc[["risk", "all"]].to_numpy(float).tolist()
    return found


def distance(ours, theirs):
    """Relative, but absolute for figures near 0. P-values near 0 are held to their own size."""
    theirs = np.asarray(theirs, float)
    scale = np.where((theirs > 0) & (theirs < 1e-4), theirs * 10, np.maximum(np.abs(theirs), 0.05))
    is_undefined = np.isnan(ours) & np.isnan(theirs)
    return np.where(is_undefined, 0, np.abs(ours - theirs) / scale).max()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--fixture", type=Path)
    if fixture := parser.parse_args().fixture:
        fixture.write_text(json.dumps(peers(**figures(*simulated())[1]), indent=1) + "\n")
        sys.exit()
    table = {}
    for name in ("breast_seven_genes", "breast_three_cohorts"):
        ours, given = figures(*real(name))
        theirs = peers(**given)
        table[name] = {figure: distance(own, theirs[figure]) for figure, own in ours.items()}
    print(table := pd.DataFrame(table).map(lambda own: float(f"{own:.1g}")))
    sys.exit(not (table <= TOLERANCE).all(axis=None))
