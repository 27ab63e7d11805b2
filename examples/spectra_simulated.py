"""From raw spectra to a validated signature, on simulated patients. Needs no files.

python examples/spectra_simulated.py [FOLDER]    # with a folder, also saves two figures
"""

import sys
from pathlib import Path

import jsig
import spectra

truth = spectra.simulate(60, n_peaks=60, n_markers=3, mz_range=(2000, 8000))
training, new = truth.spectra[:50], truth.spectra[50:]

# A table to look at. Its columns were learned from all 50, so it is not the one to validate on.
features, quality, feature_map = spectra.extract(training)
print(feature_map, quality.head(3).round(2).to_string(), sep="\n", end="\n\n")

# A source learns the map again in every fold.
source, labels = spectra.source(training), truth.labels[:50]
learner = jsig.recipe("pam")
print(jsig.cross_validate(learner, source, labels, jsig.kfold(5, repeats=2), positive="case"))
print("\nThe true markers:", truth.peaks.query("fold_change != 1").round(1), sep="\n")

# The signature holds its map, and so takes raw spectra.
signature = jsig.fit(learner, source, labels, positive="case")
right = jsig.predict(signature, new) == truth.labels[50:]
print(f"\n{right.sum()} of {len(new)} new patients are classified correctly.")

for folder in map(Path, sys.argv[1:]):
    spectra.plot_stages(feature_map, training[0], (3000, 4000)).savefig(folder / "stages.png")
    spectra.plot_alignment(feature_map, training).savefig(folder / "alignment.png")
