"""Do genes add to the clinic in predicting survival, and does that hold in another cohort?

    python examples/prognosis.py FOLDER

FOLDER has expression.tsv.gz and samples.tsv of the three breast cancer cohorts in the R package
survcomp (Schmidt et al. 2008; Wang et al. 2005; Sotiriou et al. 2006): seven genes, with the
columns time, event, cohort, age and er.
"""

import sys
from pathlib import Path

import jsig

folder = Path(sys.argv[1])
sheet = jsig.read_samples(folder / "samples.tsv")
x, y = jsig.read(folder / "expression.tsv.gz", sheet, time="time", event="event")
clinical, learner = sheet[["age", "er"]], jsig.recipe("ridge")
train, test = sheet["cohort"] == "vdx", sheet["cohort"] == "mainz"

result = jsig.cross_validate(learner, x[train], y[train], covariates=clinical)
print(result.at(5 * 365), end="\n\n")

signature = jsig.fit(learner, x[train], y[train], covariates=clinical)
print(jsig.evaluate(signature, x[test], y[test], covariates=clinical).at(5 * 365), end="\n\n")
print(jsig.predict_proba(signature, x[test][:3], times=[365, 5 * 365], covariates=clinical))
