"""The nested error of two recipes on three public data sets, as `jsig validate` gives it."""

import warnings

import harness

import jsig

RECIPES = ["dlda", "pam"]
STEPS = {
    "alon_colon": {"log": True, "steps": ["scale-samples"]},
    "golub_leukemia": {"floor": 100, "ceiling": 16000, "log": True},
    "khan_srbct": {},
}

if __name__ == "__main__":
    warnings.simplefilter("ignore", UserWarning)
    print(harness.table_head(["Data", "Majority class", *(f"`{name}`" for name in RECIPES)]))
    for name, steps in STEPS.items():
        folder = harness.DATA / "expression" / name
        cohort = jsig.read_cohort(folder / "expression.tsv.gz", samples=folder / "samples.tsv")
        results = list(jsig.validate(cohort, RECIPES, nested=False, **steps).results.values())
        cells = ["{:.3f} ({:.3f} to {:.3f})".format(own.error, *own.interval) for own in results]
        print(harness.table_row([name, f"{results[0].majority_error:.3f}", *cells]), flush=True)
