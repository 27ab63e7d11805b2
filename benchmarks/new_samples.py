"""How signatures treat new samples of real data: flags, prediction sets and unknowns.

    python benchmarks/new_samples.py {flags,sets}

flags: the share of held-out samples that is flagged, as measured and spoiled.
sets: the coverage of `conformal`, and how many samples of an untrained class it calls unknown.
"""

import sys
import warnings

import harness
import numpy as np
from spectra_peer import SPECTRA, read_sheet

import jsig
import spectra

FOLDS = 5
TEN = jsig.chain(jsig.top_k("t", k=10), jsig.dlda())
PAM = jsig.pam(0.4, relative=True)
LOGGED = jsig.chain(jsig.clip(10), jsig.log(), PAM)


def thinned(x, signature):
    shares = x.to_numpy(float) / x.to_numpy(float).sum(axis=1, keepdims=True)
    return 0 * x + np.random.default_rng(0).multinomial(20_000, shares)


IN_LOGS = {
    "2 added to all": lambda x, signature: x + 2,
    "one set to 40": lambda x, signature: x.assign(**{signature.weights.index[0]: 40.0}),
}
RAW = {"all times 4": lambda x, signature: 4 * x}
CASES = [
    (harness.outcome, "covid_olink", TEN, IN_LOGS),
    (harness.outcome, "hapmap_counts", jsig.chain(jsig.log_cpm(), PAM), {"20,000 reads": thinned}),
    (harness.outcome, "witten_cervical", jsig.chain(jsig.log_cpm(), PAM), {}),
    (harness.outcome, "rosenwald_dlbcl", jsig.lasso(0.5, relative=True), IN_LOGS),
    (harness.outcome, "riboflavin", jsig.lasso(0.1, relative=True), IN_LOGS),
    (harness.expression, "khan_srbct", PAM, {}),
    (harness.expression, "alon_colon", LOGGED, RAW),
    (harness.expression, "golub_leukemia", LOGGED, RAW),
    (harness.expression, "singh_prostate", LOGGED, RAW),
]


def flags():
    for read, name, learner, changes in CASES:
        x, y = read(name)
        fold = np.random.default_rng(0).permutation(len(x)) % FOLDS
        counts = dict.fromkeys(["as measured", *changes], 0)
        for part in range(FOLDS):
            signature, held = jsig.fit(learner, x, y, weight=fold != part), fold == part
            for change in counts:
                new = changes[change](x, signature) if change in changes else x
                counts[change] += (jsig.predict_details(signature, new)["flags"][held] != "").sum()
        yield name, ", ".join(f"{change} {count} of {len(x)}" for change, count in counts.items())


def sets():
    x, y = harness.expression("khan_srbct")
    is_known, learner = y != "non-SRBCT", jsig.conformal(jsig.recipe("pam"), 0.9)
    signature = jsig.fit(learner, x[is_known], y[is_known])
    details = jsig.predict_details(signature, x[~is_known])
    flagged = (jsig.predict_details(signature, x[~is_known])["flags"] != "").sum()
    yield "khan_srbct, other tumours", f"unknown {details.unknown.sum()}, flagged {flagged} of 5"
    cohorts = {"khan_srbct": (x[is_known], y[is_known], None)}
    for name in ("isolates_lowres", "bacteria_species"):
        sheet = read_sheet(SPECTRA / name)
        cohorts[name] = spectra.source(sheet.file), sheet.label, sheet.subject
    for name, (x, y, groups) in cohorts.items():
        for coverage in (0.8, 0.9, 0.95):
            own = learner.replace(coverage=coverage)
            found = jsig.cross_validate(own, x, y, jsig.kfold(5, repeats=2), groups=groups)
            figures = f"coverage {found.coverage:.3f}, undecided {found.undecided:.3f}"
            yield f"{name} at {coverage}", f"{figures}, unknown {found.unknown:.3f}"
        caught = jsig.unknowns_caught(learner, x, y, groups=groups)["caught"]
        yield f"{name}, left out", ", ".join(f"{own} {share:.2f}" for own, share in caught.items())


if __name__ == "__main__":
    if sys.argv[1:] not in (["flags"], ["sets"]):
        sys.exit(__doc__)
    warnings.simplefilter("ignore", UserWarning)
    for row in globals()[sys.argv[1]]():
        print(harness.table_row(row), flush=True)
