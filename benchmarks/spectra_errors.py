"""Grouped errors on real spectra: our defaults beside MALDIquant's features.

Both sides get the same learner and the same splits of subjects. Our map is learned inside each
fold; MALDIquant's matrix was built once from all spectra, and tuned by hand for the isolates.
"""

import argparse
import warnings

import numpy as np
import pandas as pd
from sklearn.model_selection import StratifiedGroupKFold
from spectra_peer import SETS, SPECTRA, read_features, read_sheet

import jsig
import spectra


def held_out_subjects(specimens, repeats):
    for seed in range(repeats):
        n_folds = min(5, specimens.label.value_counts().min())
        plan = StratifiedGroupKFold(n_folds, shuffle=True, random_state=seed)
        for _, test in plan.split(specimens, specimens.label, specimens.subject):
            yield set(specimens.subject.iloc[test])


def error(learner, x, sheet, held_out):
    tests = [sheet.subject.isin(subjects).to_numpy() for subjects in held_out]
    plan = jsig.splits([(np.flatnonzero(~test), np.flatnonzero(test)) for test in tests])
    result = jsig.cross_validate(jsig.recipe(learner), x, sheet.label, plan, groups=sheet.subject)
    return float(result.error)


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--learners", nargs="+", default=["pam", "dlda"])
parser.add_argument("--repeats", type=int, default=5)
options = parser.parse_args()
warnings.simplefilter("ignore", spectra.SpectraWarning)
errors = {}
for name in SETS:
    sheet = read_sheet(SPECTRA / name)
    source = spectra.source(sheet.file)
    theirs = read_features(next((SPECTRA / name / "reference").glob("features.tsv*")))
    specimens = sheet.groupby("replicate_group").first().loc[theirs.index]
    held_out = list(held_out_subjects(specimens, options.repeats))
    sides = {"spectra": (source, sheet.loc[source.samples]), "MALDIquant": (theirs, specimens)}
    errors[name] = {
        (learner, side): error(learner, *data, held_out)
        for learner in options.learners
        for side, data in sides.items()
    }
table = pd.DataFrame(errors).T
table.loc["mean"] = table.mean()
print(table.round(3).to_string())
