"""Train on raw spectra, then classify new raw files from the saved signature alone.

python examples/spectra_signature.py                   # simulated patients; needs no files
python examples/spectra_signature.py SHEET NEW_FILE... # your own: columns sample, file and label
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
    known = {
        "groups": sheet.get("subject"),
        "positive": "case" if "case" in set(sheet["label"]) else None,
    }
    signature = jsig.fit(jsig.recipe("pam"), source, sheet["label"], **known)
    jsig.save(signature, signature_file)
    print(signature.feature_map, signature.weights.head().round(3), sep="\n", end="\n\n")


def classify(signature_file, raw_files):
    """The file holds the feature map too, so it needs none of the training spectra."""
    return jsig.predict_proba(jsig.load(signature_file), raw_files)


def simulated_files(folder):
    """A sheet of 40 patients' spectra, and the spectra of ten more."""
    truth = spectra.simulate(50, n_peaks=40, mz_range=(2000, 5000))
    for one in truth.spectra:
        np.savetxt(folder / f"{one.name}.txt", np.c_[one.mz, one.intensity], "%.4f")
    sheet = truth.labels.to_frame().assign(file=truth.labels.index + ".txt")
    sheet[:40].to_csv(folder / "samples.csv", index_label="sample")
    print(f"The new patients are: {', '.join(sheet['label'][40:])}.\n")
    return folder / "samples.csv", *(folder / sheet["file"][40:])


def main(files=()):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        sheet_file, *raw_files = map(Path, files) if files else simulated_files(folder)
        train(sheet_file, folder / "signature.jsig")
        probabilities = classify(folder / "signature.jsig", raw_files)
    print(probabilities.round(3))
    return probabilities


if __name__ == "__main__":
    if len(sys.argv) == 2:
        raise SystemExit(__doc__)
    main(sys.argv[1:])
