from pathlib import Path

import jax
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage, signal, stats

import spectra
from spectra.peaks.processing import process_in_stages, process_spectra
from spectra.signal.normalization import divisor
from spectra.signal.resampling import resample
from spectra.signal.widths import PeakWidth
from spectra.signal.windows import median_where

R = pd.read_csv(Path(__file__).parent / "fixtures/maldiquant.tsv", sep="\t")
RAW = R.raw.to_numpy(float)
BASELINES = ["snip", "snip-increasing", "top-hat", "median"]


@pytest.mark.parametrize("library", [np, jax.numpy])
@pytest.mark.parametrize("method", BASELINES)
def test_baselines_match_maldiquant(method, library):
    baseline = spectra.estimate_baseline(library.asarray(RAW), 15, method)
    np.testing.assert_allclose(baseline, R[method], rtol=1e-9 if library is np else 1e-6)


def test_the_stages_in_a_row_match_maldiquant():
    @jax.jit
    def stages(raw):
        smoothed = spectra.smooth(spectra.stabilize(raw), 4)
        y = spectra.normalize(smoothed - spectra.estimate_baseline(smoothed, 15), R.mz.to_numpy())
        return y, spectra.detect_peaks(y, spectra.estimate_noise(y), 5, snr=2).is_peak

    processed, is_peak = stages(RAW)
    np.testing.assert_allclose(processed, R.processed, atol=1e-7)
    np.testing.assert_array_equal(is_peak, R.is_peak)


def test_baselines_of_a_real_spectrum(real_spectra):
    folder = real_spectra / "fiedler2009subset"
    reference = pd.read_csv(folder / "reference/spectrum1.tsv.gz", sep="\t")
    (one,) = spectra.read(folder / "spectra/LC77_1.mzML")
    columns = ["snip", "snip_increasing", "tophat", "median"]
    for method, column in zip(BASELINES, columns, strict=True):
        baseline = spectra.estimate_baseline(one.intensity, 100, method)
        np.testing.assert_allclose(baseline, reference[column], rtol=1e-5)
    smoothed = spectra.smooth(spectra.stabilize(one.intensity), 10)
    np.testing.assert_allclose(smoothed, reference.sqrt_smooth, rtol=1e-5)
    baseline = spectra.estimate_baseline(smoothed, 100)
    np.testing.assert_allclose(baseline, reference.sqrt_smooth_snip, rtol=1e-5)


def test_maldiquants_settings_find_its_2994_peaks(real_spectra):
    folder = real_spectra / "fiedler2009subset"
    reference = pd.read_csv(folder / "reference/peaks_per_spectrum.tsv", sep="\t")
    run = [spectra.read(path)[0] for path in (folder / "spectra").iterdir()]
    feature_map = spectra.fit(run, spectra.Settings.maldiquant())
    total = 0
    for one in run:
        peaks = spectra.process(feature_map, one).peaks
        expected = reference[reference["sample"] == one.name]
        index = np.interp(peaks.mz, one.mz, np.arange(len(one)))
        np.testing.assert_allclose(index, expected["index"], atol=0.501)
        np.testing.assert_allclose(peaks.snr, expected.snr, rtol=1e-3)
        total += len(index)
    assert total == 2994


def test_smoothers_match_scipy():
    np.testing.assert_allclose(spectra.smooth(RAW, 6), signal.savgol_filter(RAW, 13, 3), rtol=1e-5)
    average = spectra.smooth(RAW, 3, "moving-average")
    np.testing.assert_allclose(average[3:-3], ndimage.uniform_filter1d(RAW, 7)[3:-3], rtol=1e-5)


def test_stabilisers():
    np.testing.assert_allclose(spectra.stabilize(np.array([-1, 0, 9])), [0, 0, 3])
    np.testing.assert_allclose(spectra.stabilize(np.array([-1, np.e - 1]), "log"), [0, 1], 1e-6)


@pytest.mark.parametrize(
    "stage",
    [
        lambda y, **k: spectra.smooth(y, 4, **k),
        *(lambda y, m=m, **k: spectra.estimate_baseline(y, 15, m, **k) for m in BASELINES),
        lambda y, **k: spectra.estimate_noise(y, **k),
        lambda y, **k: spectra.estimate_noise(y, 40, "differences", **k),
        lambda y, **k: spectra.detect_peaks(y, 10.0, 5, 2, 1, **k).is_peak,
    ],
)
def test_padding_changes_nothing(stage):
    padded = np.concatenate([RAW, np.full(150, 1e6)])
    np.testing.assert_allclose(stage(padded, length=300)[:300], stage(RAW), rtol=1e-6)
    rows = stage(np.stack([padded, padded]), length=np.array([[300], [260]]))
    np.testing.assert_allclose(rows[1], stage(padded, length=260), rtol=1e-6)
    traced = jax.jit(lambda y, length: stage(y, length=length))(padded, 300)
    np.testing.assert_allclose(traced[:300], stage(RAW), rtol=1e-4)


@pytest.mark.parametrize("own", [spectra.Settings(), spectra.Settings.maldiquant(noise_window=500)])
def test_a_spectrum_is_processed_alike_in_any_company(own):
    (whole, *_), width = spectra.simulate(2).spectra, PeakWidth(0.002, 1.0)
    few = [spectra.Spectrum(whole.mz[:end], whole.intensity[:end]) for end in (700, 5, None, 3001)]
    for one, found in zip(few, process_spectra(few, own, width, False), strict=True):
        (alone,) = process_spectra([one], own, width, False)
        np.testing.assert_equal((*found[:3], *found.profile()), (*alone[:3], *alone.profile()))


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.lists(st.tuples(st.integers(-5, 5), st.booleans()), min_size=8, max_size=8))
def test_the_median_of_some_is_exact(pairs):
    values, where = np.array(pairs).T
    values, where = (values / 3).astype(np.float32), where.astype(bool)
    expected = np.median(values[where]) if where.any() else 0
    assert jax.jit(median_where)(values, where) == median_where(values, where) == expected


def test_noise_global_and_local():
    sd = np.linspace(1, 5, 8000)
    y = np.random.default_rng(0).normal(100, sd)
    mad = stats.median_abs_deviation(y, scale="normal")
    np.testing.assert_allclose(spectra.estimate_noise(y), mad, rtol=1e-4)
    for method in ("mad", "differences"):
        local = spectra.estimate_noise(y, 400, method)
        np.testing.assert_allclose(local[400:-400], sd[400:-400], rtol=0.15)


def test_differences_see_through_crowded_peaks():
    index = np.arange(3000)
    y = np.random.default_rng(0).normal(20 * np.cos(index * np.pi / 16) ** 4, 1)
    assert spectra.estimate_noise(y)[0] > 3
    assert spectra.estimate_noise(y, method="differences")[0] < 1.5


def test_a_peak_is_located_between_points_with_its_height_and_area():
    y = 10 * np.exp(-0.5 * ((np.arange(60) - 30.3) / 2.5) ** 2)
    found = spectra.detect_peaks(y, 0.5, 4)
    assert np.flatnonzero(found.is_peak).tolist() == [30]
    measured = [found.offset[30], found.height[30], found.area[30], found.snr[30]]
    np.testing.assert_allclose(measured, [0.3, 10, 25 * np.sqrt(2 * np.pi), 20], rtol=0.03)


def test_a_ripple_on_a_slope_is_not_prominent():
    y = np.linspace(20, 21, 40)
    y[20] += 1
    assert spectra.detect_peaks(y, 1.0, 2).is_peak[20]
    assert not spectra.detect_peaks(y, 1.0, 2, prominence=3).is_peak[20]


@pytest.mark.parametrize(("method", "size"), [("tic", 10.5), ("median", 3.0)])
def test_normalisation(method, size):
    mz, y = np.array([1.0, 2, 4, 5]), np.array([0.0, 2, 4, 3])
    np.testing.assert_allclose(spectra.normalize(y, mz, method), y / size, rtol=1e-6)
    assert divisor(y, mz, method) == size
    assert not spectra.normalize(0 * y, mz, method).any()


@pytest.mark.parametrize("n_points", [600, 30_000])
@pytest.mark.parametrize("width", [PeakWidth(0.002, 1.0), PeakWidth(0.05, 0.5, 2800.0)])
def test_resampling_keeps_a_line_at_six_points_a_width(n_points, width):
    mz = np.linspace(2000, 4000, n_points)
    new_mz, intensity, _ = resample(spectra.Spectrum(mz, 3 * mz), width)
    np.testing.assert_allclose(intensity[2:-2], 3 * new_mz[2:-2], rtol=1e-5)
    np.testing.assert_allclose(np.diff(new_mz), width(new_mz[1:]) / 6, rtol=0.04)


def test_bad_arguments_are_explained():
    with pytest.raises(ValueError, match="one of 'snip'"):
        spectra.estimate_baseline(RAW, 5, "rubber")
    with pytest.raises(ValueError, match="does not fit"):
        spectra.smooth(RAW[:5], 4)
    with pytest.raises(ValueError, match="one spectrum"):
        spectra.stabilize(np.ones((2, 9)))
    for bad in ({"warp": "cubic"}, {"peak_window": 0}, {"calibrants": (1, 2)}, {"max_shift": 200}):
        with pytest.raises(ValueError, match=next(iter(bad))):
            spectra.Settings(**bad)


@pytest.mark.parametrize("points_per_width", [2, 4, 6, 30])
def test_the_noise_level_is_right_however_densely_peaks_are_sampled(points_per_width):
    mz = 1000 * np.exp(np.arange(1500 * points_per_width) / (1000 * points_per_width))
    noise = spectra.Spectrum(mz, np.random.default_rng(0).normal(size=len(mz)))
    plain = spectra.Settings(stabilize=None, baseline=None)
    stages = process_in_stages(noise, plain, PeakWidth(0.001, 1.0))
    assert stages.noise.mean() == pytest.approx(stages.corrected.std(), rel=0.1)
