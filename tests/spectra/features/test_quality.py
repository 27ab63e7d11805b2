from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import spectra
from spectra import SpectraWarning, Spectrum


@pytest.fixture(scope="module")
def broken(cohort):
    mz, y = cohort.spectra[0].mz, cohort.spectra[0].intensity
    noise = np.random.default_rng(0).poisson(cohort.baseline)
    return {
        "empty": [Spectrum([], [], "none"), Spectrum([1, 2, 3], [0, 0, 0], "zeros")],
        "flat": [Spectrum([1, 2, 3], [0, 5, 0], "spike"), Spectrum(mz, 0 * mz + 7, "level")],
        "failed": [Spectrum(mz, noise, "noise")],
        "centroids": [Spectrum([2100, 2100.1, 3000, 5000], [5, 9, 2, 7], "list")],
        "outside": [Spectrum(mz[:200], y[:200], "stub")],
    }


def test_unusable_spectra_are_named_and_change_nothing_else(cohort, broken):
    bad = [one for group in broken.values() for one in group]
    with pytest.warns(SpectraWarning, match="7 spectra left out: none .*zeros .*stub"):
        result = spectra.extract([*cohort.spectra[:5], *bad, *cohort.spectra[5:]])
    for flag, group in broken.items():
        for one in group:
            assert result.quality.loc[one.name, "flags"].startswith(flag)
    assert result.quality.notna().all(axis=None)
    clean = spectra.extract(cohort.spectra)
    assert not clean.quality["flags"].any()
    assert result.features.index.equals(clean.features.index)
    np.testing.assert_allclose(result.features, clean.features, rtol=1e-9)


def test_transform_keeps_a_row_for_every_spectrum(cohort, feature_map, broken):
    with pytest.warns(SpectraWarning, match=r"none \(empty\), zeros \(empty\)"):
        table = feature_map.transform([cohort.spectra[0], *broken["empty"], cohort.spectra[1]])
    assert table.any(axis=1).tolist() == [True, False, False, True]
    assert table.attrs["flags"] == {"none": "empty", "zeros": "empty"}


def test_duplicates_and_outliers_are_flagged_but_kept(cohort):
    stranger = spectra.simulate(1, n_peaks=40, resolution=400, mz_range=(2000, 6000), seed=9)
    first = cohort.spectra[0]
    extra = [
        replace(first, name="copy"),
        replace(first, name="loud", intensity=100 * first.intensity),
        replace(stranger.spectra[0], name="stranger"),
    ]
    with pytest.warns(SpectraWarning, match="3 spectra kept, but flagged"):
        result = spectra.extract([*cohort.spectra, *extra])
    flags = result.quality["flags"]
    assert flags["copy"] == "duplicate of s001"
    assert flags["loud"] == "outlier: ion current"
    assert "unlike the others" in flags["stranger"]
    assert len(result.features) == 27


def test_the_table_reports_the_true_drift(cohort):
    quality = spectra.extract(cohort.spectra).quality
    drift = 1e6 * np.median(np.abs(cohort.observed_mz / cohort.observed_mz.mean(0) - 1), axis=1)
    np.testing.assert_allclose(quality.shift_ppm, drift, atol=80)
    assert quality.residual_ppm.max() < 60
    assert quality.peaks.between(36, 44).all()
    assert quality.ion_current.iloc[0] == pytest.approx(cohort.spectra[0].intensity.sum())


def test_a_short_new_spectrum_is_flagged(cohort, feature_map):
    one = cohort.spectra[0]
    with pytest.warns(SpectraWarning, match=r"covers 7\d% of the m/z range"):
        feature_map.transform((one.mz[:-600], one.intensity[:-600]))


def test_nothing_usable_is_an_error(broken):
    with pytest.raises(ValueError, match=r"none of the spectra can be used: none \(empty\)"):
        spectra.fit(broken["empty"])
    with pytest.raises(ValueError, match="share no peak"):
        spectra.fit(broken["failed"], spectra.Settings(snr=20))
    with pytest.raises(ValueError, match="no spectra were given"):
        spectra.fit([])


def test_the_flaws_of_mouse_sepsis_are_found(real_spectra):
    folder = real_spectra / "mouse_sepsis"
    sheet = pd.read_csv(folder / "samples.tsv", sep="\t", index_col="sample")
    with pytest.warns(SpectraWarning):
        flags = spectra.source(folder / sheet.file).quality["flags"]
    for name, note in sheet.note.items():
        if note.startswith("same bytes as"):
            assert flags[name] == note.replace("same bytes as", "duplicate of")
        assert flags[name].startswith("failed") == (note == "failed acquisition")


def test_a_failed_spectrum_is_found_where_noise_alone_makes_many_peaks():
    truth = spectra.simulate(8, n_peaks=30, resolution=8000, mz_range=(2000, 4000))
    noise = Spectrum(truth.spectra[0].mz, np.random.default_rng(0).poisson(truth.baseline), "noise")
    with pytest.warns(SpectraWarning, match=r"noise \(failed: 0 clear peaks"):
        spectra.fit([*truth.spectra, noise])
