"""Layers through the commands, with raw spectra as one of them."""

import io
import json
import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import jsig.cli
import spectra

write_mzml = runpy.run_path(str(Path(__file__).parents[2] / "docs/example_files.py"))["write_mzml"]
LAYERS = ["--layer", "maldi=maldi/files.tsv", "--layer", "rna=rna.tsv"]


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Four samples have no spectrum, and four others no transcripts."""
    monkeypatch.chdir(tmp_path)
    truth = spectra.simulate(30, n_peaks=12, fold_change=3, resolution=300, mz_range=(2000, 3000))
    labels = truth.labels.rename("label").rename_axis("sample")
    labels.to_frame().assign(day=np.arange(30) // 15).to_csv("sheet.tsv", sep="\t")
    Path("maldi").mkdir()
    for spectrum in truth.spectra[4:]:
        write_mzml(Path("maldi") / f"{spectrum.name}.mzML", spectrum)
    files = pd.DataFrame({"file": labels.index + ".mzML"}, labels.index)
    files[4:].to_csv("maldi/files.tsv", sep="\t")
    logs = np.random.default_rng(0).normal(8, 1, (30, 6)) + 2 * np.c_[pd.factorize(labels)[0]]
    pd.DataFrame(np.exp2(logs), labels.index).add_prefix("g")[:26].T.to_csv("rna.tsv", sep="\t")

    def ran(*words):
        try:
            jsig.cli.main(list(words))
        except SystemExit as leaving:
            assert not leaving.code, capsys.readouterr().err
        return capsys.readouterr().out

    return ran


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_from_files_to_predictions(run):
    common = [*LAYERS, "--samples", "sheet.tsv", "--step", "rna:log", "--learner", "pls"]
    more = ["--folds", "3", "--repeats", "1", "--json", "--report", "page.html", "--no-curves"]
    found = json.loads(run("validate", *common, *more))["learners"]["pls"]
    assert [own["alone"]["n_patients"] for own in found["layers"].values()] == [26, 26]
    assert all(own["alone"]["auc"] > 0.8 for own in found["layers"].values())
    assert found["n_patients"] == 30 and found["learner"].count("jsig.log") == 1
    page = Path("page.html").read_text()
    assert "worth measuring" in page and "Principal components of maldi" in page

    run("train", *common, "--out", "s.jsig")
    labels = pd.read_table("sheet.tsv", index_col=0)["label"]
    for given, lacking in [(LAYERS, 4), (LAYERS[:2], 26)]:
        table = pd.read_table(io.StringIO(run("predict", "s.jsig", *given)), index_col=0)
        assert (table["predicted"] == labels[table.index]).mean() > 0.85
        assert table["flags"].str.contains("no rna").sum() == lacking
    with pytest.raises(AssertionError, match="signature's own training"):
        run("evaluate", "s.jsig", *LAYERS, "--samples", "sheet.tsv")


def test_a_floor_is_for_one_layer():
    rng = np.random.default_rng(0)
    x = {name: pd.DataFrame(rng.normal(size=(30, 3))).add_prefix(name) for name in "ab"}
    cohort, learner = jsig.Cohort(x, np.arange(30) % 2), jsig.stack(jsig.dlda(), jsig.kfold(3))
    with pytest.raises(ValueError, match="--step a:floor=1"):
        jsig.train(cohort, learner, floor=1)
    code = repr(jsig.train(cohort, learner, steps=["a:floor=0.5", "a:log"]).learner)
    assert code.count("jsig.clip(floor=0.5)") == code.count("jsig.log") == 1
