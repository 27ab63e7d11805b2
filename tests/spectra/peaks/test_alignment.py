import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import spectra
from spectra.peaks.alignment import fit_warps
from spectra.signal.widths import PeakWidth

LANDMARKS = np.geomspace(2100, 9900, 30) * np.random.default_rng(0).uniform(0.99, 1.01, 30)
DRIFTS = {
    "linear": lambda mz: 3 - 0.002 * mz,
    "quadratic": lambda mz: 2 + 3e-7 * (mz - 5000) ** 2,
    "lowess": lambda mz: 4e-4 * mz * np.sin(2 * np.log(mz)),
}


def warp_of(peaks, landmarks=LANDMARKS, **options):
    width, chosen = PeakWidth(0.001, 1.0), spectra.Settings(**options)
    return fit_warps([np.sort(peaks)], landmarks, (2000, 10000), width, chosen)[0]


@pytest.mark.parametrize("method", DRIFTS)
def test_each_warp_undoes_its_kind_of_drift_despite_wrong_matches(method):
    observed = LANDMARKS + DRIFTS[method](LANDMARKS)
    peaks = observed.copy()
    peaks[[4, 13, 22]] *= 1.0006
    warp = warp_of(peaks, warp=method)
    assert np.abs(warp(observed) / LANDMARKS - 1).max() < 3e-5
    assert warp.residual_ppm < 20 < 200 < warp.shift_ppm


@settings(max_examples=60, deadline=None, derandomize=True)
@given(
    st.lists(st.floats(-0.05, 0.05), min_size=0, max_size=30),
    st.sampled_from(list(DRIFTS)),
    st.sampled_from([0.001, 0.05]),
)
def test_every_warp_is_monotone_and_invertible(shifts, method, max_shift):
    peaks = LANDMARKS[: len(shifts)] * (1 + np.array(shifts))
    warp, axis = warp_of(peaks, warp=method, max_shift=max_shift), np.linspace(500, 20000, 400)
    assert (np.diff(warp(axis)) > 0).all()
    np.testing.assert_allclose(warp.inverse(warp(axis)), axis, rtol=1e-12)


@pytest.mark.parametrize(("peak", "matches"), [(1500, 0), (1000.5, 1)])
def test_too_few_matches_are_flagged_with_their_count(peak, matches):
    feature_map = spectra.fit([spectra.Spectrum([1000, 2000, 3000], [5, 5, 5])])
    new = spectra.Spectrum([peak], [5], "new")
    with pytest.warns(spectra.SpectraWarning, match=rf"new \(unaligned: {matches} of 3 landmarks"):
        spectra.transform(feature_map, [new])
    assert spectra.align(feature_map, new)[0](new.mz) == pytest.approx(peak, rel=1e-12)


def test_calibrants_remove_a_drift_that_all_spectra_share(cohort):
    shifted = [(one.mz * 1.002, one.intensity) for one in cohort.spectra]
    calibrants = cohort.peaks.nlargest(6, "snr").mz
    for options, error in (({}, 0.002), ({"calibrants": tuple(calibrants)}, 0)):
        mz = spectra.fit(shifted, spectra.Settings(**options)).mz
        nearest = mz[np.abs(mz[:, None] - calibrants.to_numpy()).argmin(axis=0)]
        np.testing.assert_allclose(nearest / calibrants - 1, error, atol=3e-4 if error else 3e-5)


def test_classes_without_a_common_peak_are_each_aligned():
    options = {"n_peaks": 30, "resolution": 600, "mz_range": (2000, 6000)}
    species = [spectra.simulate(10, seed=seed, **options) for seed in (1, 2)]
    feature_map = spectra.fit([one.spectra for one in species])
    for one in species:
        warps = spectra.align(feature_map, one.spectra)
        aligned = np.array([warp(mz) for warp, mz in zip(warps, one.observed_mz, strict=True)])
        assert aligned.std(axis=0).mean() < 0.2 * one.observed_mz.std(axis=0).mean()
