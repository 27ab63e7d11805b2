import json
from dataclasses import replace
from pathlib import Path

import jax
import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

import spectra
from spectra import Settings, SpectraWarning, Spectrum


def widths_from_truth(feature_map, simulation, resolution):
    """Registered x true peaks: the distance between them, in peak widths."""
    centres = simulation.observed_mz.mean(axis=0)
    return np.abs(feature_map.mz[:, None] / centres - 1) * resolution


@pytest.mark.parametrize("resolution", [250, 1000, 5000])
def test_defaults_find_the_true_peaks_and_remove_the_drift(resolution):
    truth = spectra.simulate(16, n_peaks=50, resolution=resolution, mz_range=(2000, 6000))
    feature_map = spectra.fit(truth.spectra)
    found = widths_from_truth(feature_map, truth, resolution) < 0.5
    assert found.any(axis=0)[truth.peaks.snr >= 5].mean() >= 0.95
    assert found.any(axis=0).sum() > 0.95 * len(feature_map.mz)
    assert feature_map.peak_width(3500) == pytest.approx(3500 / resolution, rel=0.15)
    warps = spectra.align(feature_map, truth.spectra)
    aligned = np.array([warp(mz) for warp, mz in zip(warps, truth.observed_mz, strict=True)])
    assert aligned.std(axis=0).mean() < 0.2 * truth.observed_mz.std(axis=0).mean()


def test_correlated_noise_is_not_registered(cohort):
    rng = np.random.default_rng(0)
    noisy = [
        (one.mz, one.intensity + lfilter([40], [1, -0.8], rng.normal(size=len(one))))
        for one in cohort.spectra
    ]
    feature_map = spectra.fit(noisy)
    assert feature_map.typical_peaks[0] > 50  # of 40 true ones
    assert (widths_from_truth(feature_map, cohort, 400).min(axis=1) > 0.5).sum() <= 2


def test_features_recover_the_class_effect():
    truth = spectra.simulate(60, n_peaks=30, mz_range=(2000, 4000), snr_range=(30, 100))
    result = spectra.extract(truth.spectra, Settings(stabilize=None))
    means = result.features.groupby(truth.labels).mean()
    column = widths_from_truth(result.feature_map, truth, 600).argmin(axis=0)
    ratio = (means.loc["case"] / means.loc["control"]).to_numpy()[column]
    np.testing.assert_allclose(ratio, truth.peaks.fold_change, rtol=0.25)


def test_a_spectrum_gets_the_same_row_alone_as_in_company(cohort, feature_map):
    together = spectra.transform(feature_map, cohort.spectra)
    assert together.index.tolist() == cohort.labels.index.tolist()
    np.testing.assert_allclose(together.columns, feature_map.mz, atol=1e-4)
    for one in cohort.spectra[-3:]:
        alone = feature_map.transform(one)
        pd.testing.assert_frame_equal(alone, together.loc[[one.name]], rtol=1e-12, atol=0)


def test_columns_do_not_change_with_the_cohort():
    with pytest.warns(SpectraWarning, match="will not be aligned: 2 landmarks"):
        feature_map = spectra.fit([Spectrum([1000, 2000], [4, 9])])
    new = Spectrum([1000.3, 2500], [16, 1], "new")
    alone = spectra.transform(feature_map, [new])
    company = spectra.transform(feature_map, [new, Spectrum([700, 2000], [1, 1])])
    assert alone.columns.tolist() == company.columns.tolist() == [1000, 2000]
    assert alone.loc["new"].tolist() == company.loc["new"].tolist() == [1, 0]


def test_order_gain_and_jax_precision_change_nothing(cohort, feature_map):
    with jax.enable_x64():
        again = spectra.fit(cohort.spectra[:16][::-1])
    np.testing.assert_allclose(again.mz, feature_map.mz, rtol=1e-9)
    one = cohort.spectra[20]
    rows = feature_map.transform([one, replace(one, intensity=one.intensity * 1e4)]).to_numpy()
    np.testing.assert_allclose(rows[0], rows[1], rtol=1e-3, atol=1e-7)


def test_mz_keeps_float64_precision():
    mz, centre = 20000 + np.arange(4000) * 0.0002, 20000.40013
    y = 10 + 1e4 * np.exp(-(((mz - centre) / 0.003) ** 2))
    feature_map = spectra.fit([(mz, y)], Settings(warp=None))
    np.testing.assert_allclose(feature_map.mz, [centre], rtol=0, atol=2e-5)  # float32: 2e-3


def test_an_undetected_peak_is_still_measured(cohort, feature_map):
    strict = replace(feature_map, settings=Settings(snr=30))
    one = cohort.spectra[20]
    assert len(spectra.process(strict, one).peaks.mz) < 0.8 * len(feature_map.mz)
    row = strict.transform(one)
    assert (row > 0).all(axis=None)
    np.testing.assert_allclose(row, feature_map.transform(one), rtol=0.1)


def test_unequal_ranges_use_the_common_one_and_say_so():
    def profile(mz):
        return mz, 1 + 100 * np.exp(-(((mz - 107.5) / 0.2) ** 2))

    run = [profile(np.arange(100, 110.01, 0.05)), profile(np.arange(105, 120.01, 0.025))]
    with pytest.warns(SpectraWarning, match="common range is used: m/z 105 to 110"):
        feature_map = spectra.fit(run, Settings(warp=None))
    np.testing.assert_allclose(feature_map.mz, [107.5], atol=0.01)
    first, second = feature_map.transform(run).to_numpy()
    assert first == pytest.approx(second, rel=0.02)


def test_coarse_unequal_grids_can_be_binned():
    run = [(mz, 1 + mz % 3) for mz in (np.arange(100, 111.0), np.arange(105, 120.1, 0.5))]
    with pytest.warns(SpectraWarning, match="m/z 105 to 110"):
        result = spectra.extract(run, Settings(warp=None, bin_width=1))
    assert result.features.columns.tolist() == [105.5, 106.5, 107.5, 108.5, 109.5]


def test_centroids_meet_no_window():
    one = Spectrum([100, 100.1, 500], [4, 9, 25])
    settings = Settings(resolution=10_000, normalize=None)
    assert spectra.extract([one], settings).features.to_numpy().tolist() == [[2, 3, 5]]


def test_bins_hold_the_area(cohort):
    plain = {"stabilize": None, "smooth": None, "baseline": None, "normalize": None, "warp": None}
    table = spectra.extract(cohort.spectra[:2], Settings(bin_width=500, **plain)).features
    one = cohort.spectra[0]
    inside = (one.mz >= 3000) & (one.mz <= 3500)
    area = np.trapezoid(one.intensity[inside], one.mz[inside])
    assert table.loc[one.name, 3250] == pytest.approx(area, rel=0.01)
    with pytest.raises(ValueError, match="must make 1 to 100,000"):
        spectra.fit(cohort.spectra[:2], Settings(bin_width=0.001, **plain))


def test_replicates_are_averaged_by_name():
    table = pd.DataFrame({1000.0: [1.0, 5, 3]}, index=["a1", "b1", "a2"])
    averaged = spectra.average(table, {"b1": "b", "a2": "a", "a1": "a", "other": "c"})
    assert averaged[1000.0].to_dict() == {"a": 2, "b": 5}
    with pytest.raises(ValueError, match="no specimen is given for a2"):
        spectra.average(table, {"a1": "a", "b1": "b"})


def test_a_saved_map_gives_the_same_features(tmp_path, cohort, feature_map):
    spectra.save(feature_map, tmp_path / "a.map")
    assert [path.name for path in tmp_path.iterdir()] == ["a.map"]
    loaded = spectra.load(tmp_path / "a.map")
    assert loaded.settings == feature_map.settings
    expected = feature_map.transform(cohort.spectra)
    pd.testing.assert_frame_equal(loaded.transform(cohort.spectra), expected, check_exact=True)


def test_a_map_of_format_1_still_opens_and_measures_the_same():
    folder = Path(__file__).parent / "fixtures"
    feature_map = spectra.load(folder / "format_1.map")
    table = feature_map.transform(folder / "format_1_spectrum.tsv.gz")
    expected = json.loads((folder / "format_1_features.json").read_text())
    np.testing.assert_allclose(table.iloc[0], expected, rtol=1e-3)


def test_damaged_and_future_maps_are_refused(tmp_path, feature_map):
    spectra.save(feature_map, tmp_path / "a.map")
    (tmp_path / "a.map").write_bytes((tmp_path / "a.map").read_bytes()[:-20])
    with pytest.raises(ValueError, match=r"a\.map is not a feature map"):
        spectra.load(tmp_path / "a.map")
    arrays, description = feature_map.to_arrays()
    with pytest.raises(ValueError, match="version 2"):
        spectra.FeatureMap.from_arrays(arrays, description | {"version": 2})


def test_plots_show_the_data(tmp_path, cohort, feature_map):
    one = cohort.spectra[0]
    figure = spectra.plot_stages(feature_map, one)
    dots = next(line for line in figure.axes[2].lines if line.get_label() == "detected")
    np.testing.assert_array_equal(dots.get_xdata(), spectra.process(feature_map, one).peaks.mz)
    figure = spectra.plot_alignment(feature_map, cohort.spectra)
    before, after = (axes.images[0].get_array().std(axis=0).mean() for axes in figure.axes[:2])
    assert after < 0.8 * before
    figure.savefig(tmp_path / "a.png", dpi=30)
