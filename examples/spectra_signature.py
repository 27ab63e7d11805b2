"""Train on raw spectra, then classify one new raw file from the saved signature alone.

python examples/spectra_signature.py                  # simulated patients; needs no files
python examples/spectra_signature.py SHEET NEW_FILE   # your own: columns sample, file and label
"""

import sys
import tempfile
from pathlib import Path

import numpy as np

import jsig
import spectra


def train(sheet_file, signature_file):
    sheet = jsig.read_samples(sheet_file)
    source = spectra.source(sheet_file.parent / sheet["file"])
    signature = jsig.fit(jsig.recipe("pam"), source, sheet["label"], groups=sheet.get("subject"))
    jsig.save(signature, signature_file)
    print(signature.feature_map, signature.weights.head().round(3), sep="\n", end="\n\n")


def classify(signature_file, raw_file):
    """The file holds the feature map too, so it needs none of the training spectra."""
    return jsig.predict_proba(jsig.load(signature_file), raw_file)


def simulated_files(folder):
    """A sheet of 40 patients' spectra, and the spectrum of one more."""
    truth = spectra.simulate(41, n_peaks=40, mz_range=(2000, 5000))
    for one in truth.spectra:
        np.savetxt(folder / f"{one.name}.txt", np.c_[one.mz, one.intensity], "%.4f")
    sheet = truth.labels.to_frame().assign(file=truth.labels.index + ".txt")
    sheet[:-1].to_csv(folder / "samples.csv", index_label="sample")
    print(f"The new patient is a {sheet['label'].iloc[-1]}.\n")
    return folder / "samples.csv", folder / sheet["file"].iloc[-1]


def main(files=()):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        sheet_file, raw_file = map(Path, files) if files else simulated_files(folder)
        train(sheet_file, folder / "signature.jsig")
        probabilities = classify(folder / "signature.jsig", raw_file)
    print(probabilities.round(3))
    return probabilities


if __name__ == "__main__":
    if len(sys.argv) not in (1, 3):
        raise SystemExit(__doc__)
    main(sys.argv[1:])
