"""Pooled QC runs and blanks, for runs and for a table that another tool made."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import variation

import jsig
import spectra
from spectra import Injections, RunSettings

STEADY = [(300.0 + 7 * n, 30.0 + 6 * n, 6, 1e5) for n in range(8)]
SWINGS = {"s1": 1.5, "s2": 2, "qc1": 1, "qc2": 3, "qc3": 0.5}


@pytest.fixture(scope="module")
def injections(run_of):
    contaminant = (250, 50, 6, 1e6)
    runs = {name: [*STEADY, (200, 60, 6, 1e5 * own), contaminant] for name, own in SWINGS.items()}
    runs = {name: run_of(own, 110) for name, own in (runs | {"blank": [contaminant]}).items()}
    return Injections(runs, qc=["qc1", "qc2", "qc3"], blanks=["blank"])


def test_poor_columns_are_dropped_and_stay_in_the_table_of_ions(injections, tmp_path):
    found = spectra.extract(injections, RunSettings(noise=100))
    assert found.features.shape == (2, 8) and (found.quality["flags"] == "").iloc[:2].all()
    spectra.save(found.feature_map, tmp_path / "runs.map")
    ions = (run_map := spectra.load(tmp_path / "runs.map")).ions
    assert ions["filter"].tolist() == ["imprecise", "in blanks", *[""] * 8]
    assert ions["cv"].iloc[0] == pytest.approx(variation([1, 3, 0.5], ddof=1), rel=0.01)
    assert ions["blank_ratio"].iloc[1] == pytest.approx(1, rel=0.01)
    assert "dropped 1 of 10 features for a CV over 30%" in str(run_map)
    lenient = RunSettings(noise=100, max_cv=2, min_blank_ratio=0)
    assert len(spectra.fit(injections, lenient).columns) == 10


def test_plots_show_each_run(injections):
    source = spectra.source(injections, RunSettings(noise=100))
    run_map = source.fit([0, 1])
    labels = {"s1": "$a$", "s2": "_b"}
    (ax,) = spectra.plot_chromatograms(run_map, source, run_map.columns[0], labels).axes
    tops = [line.get_ydata().max() for line in ax.lines if len(line.get_ydata())]
    np.testing.assert_allclose(tops, [1e5] * 5 + [0], rtol=0.01)
    assert [own.get_text() for own in ax.get_legend().get_texts()] == ["$a$", "_b", "QC", "blank"]
    assert (
        sum(len(own.get_xdata()) for own in spectra.plot_precision(run_map).axes[0].lines[:3]) == 10
    )
    assert (
        sum(len(own.get_xdata()) for own in spectra.plot_drift(run_map, source).axes[0].lines) == 5
    )
    assert not np.any(
        spectra.plot_alignment(run_map, injections).axes[0].lines[0].get_ydata().round(1)
    )


@pytest.fixture
def write_table(tmp_path):
    """Twelve samples, four QC runs and a blank. `noisy` and `solvent` are the poor features."""
    random = np.random.default_rng(0)
    x = pd.DataFrame(
        1e5 * random.lognormal(0, 0.05, (17, 4)), columns=["a", "b", "noisy", "solvent"]
    )
    x["noisy"] *= np.resize([1, 4], 17)
    x.iloc[16, :3] = 0

    def write(x=x, **columns):
        x.rename("s{}".format).to_csv(tmp_path / "x.tsv", sep="\t", index_label="sample")
        sheet = pd.DataFrame(columns).rename("s{}".format)
        sheet.to_csv(tmp_path / "sheet.tsv", sep="\t", index_label="sample")
        return tmp_path / "x.tsv", tmp_path / "sheet.tsv"

    write.x = x
    return write


LABELS = ["case", "control"] * 6


@pytest.mark.parametrize(
    "columns",
    [
        {"label": [*LABELS, *["QC"] * 4, "Blank"]},
        {
            "label": LABELS + [None] * 5,
            "Sample_Type": ["Sample"] * 12 + ["pool"] * 4 + ["Process_Blank"],
        },
        {
            "label": LABELS + [None] * 5,
            "qc": [0] * 12 + [1] * 4 + [0],
            "blank": ["no"] * 16 + ["yes"],
        },
    ],
)
def test_a_table_is_filtered_by_the_controls_in_its_sheet(write_table, columns):
    data, sheet = write_table(**columns)
    with pytest.warns(UserWarning, match="Set apart 4 QC runs and 1 blank"):
        x, y = jsig.read(data, samples=sheet)
    assert list(x) == ["a", "b"] and y.tolist() == LABELS
    assert jsig.read_cohort(data, samples=sheet).x.equals(x)
    assert list(jsig.read_cohort(data, samples=sheet, max_cv=1).x) == ["a", "b", "noisy"]


def test_the_filter_is_told_and_the_precision_reaches_the_feature_table(write_table):
    data, sheet = write_table(label=[*LABELS, *["QC"] * 4, "blank"])
    signature = jsig.train(cohort := jsig.read_cohort(data, samples=sheet), jsig.dlda())
    assert any("Set apart 4 QC runs and 1 blank" in note for note in signature.notes)
    expected = variation(write_table.x["a"][12:16], ddof=1)
    assert jsig.feature_table(signature, cohort)["QC CV"]["a"] == f"{expected:.1%}"
    assert len(jsig.read_cohort(data, samples=sheet, signature=signature).x) == 12
    assert jsig.read_cohort(data, samples=sheet, controls=False).x.shape == (17, 4)


def test_samples_that_passed_qc_are_no_controls_and_logs_are_not_judged(write_table):
    labels = [*LABELS, *LABELS[:5]]
    for passed in (["yes"] * 17, ["yes"] * 12 + ["no"] * 5):
        data, sheet = write_table(label=labels, qc=passed)
        assert jsig.read(data, samples=sheet)[0].shape == (17, 4)
    data, sheet = write_table(age=range(17), qc=["yes"] * 6 + ["no"] * 11)
    assert jsig.read(data, samples=sheet, value="age")[0].shape == (17, 4)
    data, sheet = write_table(label=(["model", "treated", "blank"] * 6)[:17])
    assert jsig.read(data, samples=sheet)[0].shape == (17, 4)
    data, sheet = write_table(np.log2(write_table.x + 1), label=[*LABELS, *["QC"] * 4, "blank"])
    with pytest.warns(UserWarning, match="judge no feature"):
        assert jsig.read(data, samples=sheet)[0].shape == (12, 4)


def test_a_compound_that_most_qc_runs_lack_is_imprecise_and_one_that_all_lack_is_kept():
    qc = pd.DataFrame({"gap": [9, 9, 9, np.nan], "patchy": [9, 0, 0, 0], "absent": 0.0})
    found = spectra.precision(qc.fillna(0) + 5, qc)
    assert found["filter"].tolist() == ["", "imprecise", ""] and found["cv"]["gap"] == 0


def test_one_weak_injection_of_the_pool_condemns_no_feature():
    qc = pd.DataFrame(1e5 * np.random.default_rng(0).lognormal(0, 0.05, (6, 20)))
    found = spectra.precision(qc, qc.mul([1, 1, 0.15, 1, 1, 1], axis=0))
    np.testing.assert_allclose(found["cv"], variation(qc.drop(2), ddof=1))
    assert (found["filter"] == "").all()
