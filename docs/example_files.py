"""Write the simulated files that the manual's examples name.

python docs/example_files.py FOLDER
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

import spectra
from spectra.reading.openms import pyopenms

GENES = ["TP53", "MYC", *(f"G{number}" for number in range(56)), "ACTB", "GAPDH"]
LEVELS = np.linspace(7, 12, len(GENES))


def write_matrix(path: Path, values: np.ndarray, samples: pd.Index) -> None:
    pd.DataFrame(values, samples, GENES).T.round(3).to_csv(path, sep="\t", index_label="gene")


def write_pairs(matrix: Path, sheet: Path, size: int, seed: int) -> None:
    """Raw intensities of a normal and a tumour sample from each patient."""
    rows = np.arange(size)
    logs = np.random.default_rng(seed).normal(LEVELS, 0.5, (size, len(GENES)))
    logs[rows % 2 == 1, :6] += [0.9, -0.9] * 3
    samples = pd.Index([f"s{seed}{row:02}" for row in rows], name="sample")
    write_matrix(matrix, np.exp2(logs), samples)
    columns = {
        "label": np.where(rows % 2, "tumour", "normal"),
        "patient": [f"p{row // 2}" for row in rows],
        "centre": np.where(rows < size // 2, "north", "south"),
    }
    pd.DataFrame(columns, samples).to_csv(sheet, sep="\t")


def write_trial(matrix: Path, sheet: Path, size: int, seed: int) -> None:
    """Logs from three cohorts. TP53, MYC, G0, the age and the stage bear on every outcome."""
    rng = np.random.default_rng(seed)
    genes = rng.normal(size=(size, len(GENES)))
    genes[:, 3] = 0.9 * genes[:, 1] + 0.44 * genes[:, 3]
    age, stage = rng.normal(60, 10, size).round(), rng.integers(0, 3, size)
    risk = genes[:, :3] @ [-0.8, 0.8, 0.5] + (age - 60) / 25 + (stage - 1) / 2
    death, last_visit = rng.exponential(50 * np.exp(-risk)), rng.uniform(30, 120, size)
    samples = pd.Index([f"t{seed}{row:03}" for row in range(size)], name="sample")
    write_matrix(matrix, LEVELS + genes, samples)
    columns = {
        "months": np.minimum(death, last_visit).round(1),
        "status": np.where(death <= last_visit, "dead", "alive"),
        "label": np.where(risk + rng.normal(0, 0.7, size) > 0, "relapse", "cured"),
        "marker": (10 + 2 * risk + rng.normal(size=size)).round(1),
        "age": age.astype(int),
        "stage": np.array(["I", "II", "III"])[stage],
        "cohort": np.array(["Bern", "Oslo", "Riga"])[np.arange(size) % 3],
    }
    pd.DataFrame(columns, samples).to_csv(sheet, sep="\t")


def write_layers(folder: Path) -> None:
    """Transcripts and proteins each tell part of a response. Lipids tell nothing."""
    rng = np.random.default_rng(0)
    samples = pd.Index([f"p{row:03}" for row in range(120)], name="sample")
    rna, protein, lipid = rng.normal(size=(3, len(samples), len(GENES)))
    causes = rng.normal(size=(2, len(samples), 1))
    rna[:, :10] += causes[0]
    protein[:, :10] += causes[1]
    response = causes.sum(axis=0)[:, 0]
    write_matrix(folder / "rna.tsv", LEVELS + rna, samples)
    write_matrix(folder / "protein.tsv", (LEVELS + protein)[:80], samples[:80])
    write_matrix(folder / "lipid.tsv", LEVELS + lipid, samples)
    sheet = pd.DataFrame({"response": rng.normal(10 + response, 0.5).round(2)}, samples)
    sheet.to_csv(folder / "layered.tsv", sep="\t")


def write_counts(folder: Path, sheet: pd.DataFrame) -> None:
    """Libraries of unequal depth, a file for each."""
    rng = np.random.default_rng(0)
    level = pd.Series(rng.lognormal(3, 2, 300), [f"ENSG{number:011}.1" for number in range(300)])
    folder.mkdir(exist_ok=True)
    for sample, label in sheet["label"].items():
        change = np.where(np.arange(len(level)) < 20, 1 + (label == "tumour"), 1)
        reads = rng.negative_binomial(5, 5 / (5 + level * rng.uniform(0.5, 2) * change))
        pd.Series(reads, level.index).to_csv(folder / f"{sample}.txt", sep="\t", header=False)


def write_proteins(path: Path, matrix: Path) -> None:
    """As DIA-NN writes them, with the lowest values missing."""
    values = pd.read_csv(matrix, sep="\t", index_col=0)
    names = ["Protein.Group", "Protein.Names", "Genes", "First.Protein.Description"]
    told = pd.DataFrame(dict.fromkeys(names, values.index), values.index)
    told.join(values[values > 110].add_suffix(".raw")).to_csv(path, sep="\t", index=False)


def write_mzml(path: Path, spectrum: spectra.Spectrum) -> None:
    oms = pyopenms()
    scan, experiment = oms.MSSpectrum(), oms.MSExperiment()
    scan.set_peaks((np.array(spectrum.mz), np.array(spectrum.intensity)))
    experiment.addSpectrum(scan)
    oms.MzMLFile().store(str(path), experiment)


def write_spectra(folder: Path) -> None:
    truth = spectra.simulate(14, n_peaks=15, resolution=300, mz_range=(2000, 3000))
    write_mzml(folder / "a01.mzML", truth.spectra[-2])
    write_mzml(folder / "new.mzML", truth.spectra[-1])
    (folder / "study").mkdir(exist_ok=True)
    for spectrum in truth.spectra[:-2]:
        write_mzml(folder / "study" / f"{spectrum.name}.mzML", spectrum)
    names = truth.labels.index[:-2]
    sheet = {"sample": names, "file": names + ".mzML", "label": truth.labels[:-2], "subject": names}
    pd.DataFrame(sheet).to_csv(folder / "study" / "samples.tsv", sep="\t", index=False)


def write_plate(folder: Path) -> None:
    """Three spots of each of two specimens. One spot saturated the detector."""
    run = spectra.simulate(20, n_peaks=15, resolution=300, mz_range=(2000, 3000)).spectra[14:]
    run[5] = spectra.Spectrum(
        run[5].mz, run[5].intensity.clip(0, np.quantile(run[5].intensity, 0.98))
    )
    spots = pd.Index(["A1", "B1", "A2", "B2", "A3", "B3"], name="sample")
    folder.mkdir(exist_ok=True)
    for spot, spectrum in zip(spots, run, strict=True):
        write_mzml(folder / f"{spot}.mzML", spectrum)
    sheet = pd.DataFrame({"file": spots + ".mzML", "specimen": spots.str[0]}, spots)
    sheet.to_csv(folder / "spots.tsv", sep="\t")


def write_run(path: Path, scans: list[spectra.Spectrum]) -> None:
    oms = pyopenms()
    experiment, positive = oms.MSExperiment(), oms.InstrumentSettings()
    positive.setPolarity(oms.IonSource.Polarity.POSITIVE)
    for scan in scans:
        converted = oms.MSSpectrum()
        converted.set_peaks((np.array(scan.mz), np.array(scan.intensity)))
        converted.setRT(scan.retention_time)
        converted.setType(oms.SpectrumSettings.SpectrumType.CENTROID)
        converted.setInstrumentSettings(positive)
        experiment.addSpectrum(converted)
    oms.MzMLFile().store(str(path), experiment)


def write_runs(folder: Path) -> None:
    """LC-MS runs that fade, with the pool injected after every fourth sample."""
    design = {"n_compounds": 30, "n_markers": 2, "fold_change": 5, "dropouts": 0}
    truth = spectra.simulate_runs(
        16, seconds=120, width=5, shift=4, fading=0.5, qc_every=4, **design
    )
    folder.mkdir(exist_ok=True)
    for name, scans in truth.runs.items():
        write_run(folder / f"{name}.mzML", scans)
    names = pd.Index(list(truth.runs), name="sample")
    sheet = pd.DataFrame({"file": names + ".mzML"}, names).join(truth.labels)
    sheet["qc"], sheet["order"] = np.where(sheet["label"].isna(), "yes", "no"), range(len(names))
    sheet.to_csv(folder / "injections.tsv", sep="\t")
    sheet.dropna()[["file", "label"]][:-2].to_csv(folder / "samples.tsv", sep="\t")


def write_all(folder: Path) -> None:
    write_pairs(folder / "expression.tsv.gz", folder / "samples.tsv", 40, seed=0)
    write_pairs(folder / "external.tsv.gz", folder / "external_samples.tsv", 20, seed=1)
    write_pairs(folder / "new_patients.tsv", folder / "new_samples.tsv", 3, seed=2)
    described = pd.DataFrame({"feature": GENES, "description": [f"about {g}" for g in GENES]})
    described.to_csv(folder / "features.tsv.gz", sep="\t", index=False)
    write_trial(folder / "trial.tsv", folder / "trial_samples.tsv", 150, seed=3)
    write_trial(folder / "next.tsv", folder / "next_samples.tsv", 3, seed=4)
    (folder / "published.tsv").write_text("feature\tweight\nG1\t0.5\nG0\t0.3\nG7\t-0.1\n")
    write_counts(folder / "counts", pd.read_csv(folder / "samples.tsv", sep="\t", index_col=0))
    write_proteins(folder / "report.pg_matrix.tsv", folder / "expression.tsv.gz")
    write_proteins(folder / "new.pg_matrix.tsv", folder / "new_patients.tsv")
    write_layers(folder)
    write_spectra(folder)
    write_plate(folder / "plate")
    write_runs(folder / "lcms")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    target = Path(sys.argv[1])
    if target.exists() and (not target.is_dir() or any(target.iterdir())):
        sys.exit(f"{target} is in use. Name a new or empty folder.")
    target.mkdir(parents=True, exist_ok=True)
    write_all(target)
