from dataclasses import replace

import numpy as np
import pytest

import spectra

SETTINGS = spectra.RunSettings()
MASSES = np.linspace(110, 480, 25)
TIMES = np.random.default_rng(0).uniform(60, 240, 25)


def simulate_run(delay=0.0, gain=1.0, profile=False):
    scans = []
    for time in np.arange(0.0, 340):
        heights = gain * 1e6 * np.exp(-0.5 * ((time - delay - TIMES) / 4) ** 2)
        # With a solvent ion, as in real runs: OpenMS does not end a trace at an empty scan.
        mz, y = np.append(MASSES[heights > 1e3], 600), np.append(heights[heights > 1e3], 1e5)
        if profile:
            offsets = np.arange(-8, 9)
            mz, y = np.outer(mz, 1 + 3e-6 * offsets), np.outer(y, np.exp(-(offsets**2) / 8))
        scan = spectra.Spectrum(mz.ravel(), y.ravel(), centroided=not profile)
        scans.append(replace(scan, retention_time=time, polarity=1))
    return scans


@pytest.mark.parametrize("profile", [False, True])
def test_runs_are_aligned_across_a_delay_of_many_peak_widths(profile, capfd):
    runs = {"a": simulate_run(0, 1, profile), "b": simulate_run(45, 2, profile)}
    table = spectra.extract(runs, SETTINGS).features
    np.testing.assert_allclose([float(c.split("+")[0]) for c in table], MASSES, atol=2e-4)
    np.testing.assert_allclose(table.loc["b"] / table.loc["a"], 2, rtol=0.05)
    assert capfd.readouterr().out == ""


def test_polarities_stay_apart():
    run = simulate_run()
    both = run + [replace(s, polarity=-1, retention_time=s.retention_time + 0.5) for s in run]
    columns = spectra.fit([both], SETTINGS).columns
    assert columns.str.contains("-@").sum() == columns.str.contains("+@", regex=False).sum() == 25


def test_a_run_of_fragments_is_refused_by_name():
    with pytest.raises(ValueError, match="run b holds only MS2"):
        spectra.fit({"b": [replace(scan, ms_level=2) for scan in simulate_run()]}, SETTINGS)


def test_real_files_that_are_not_runs(real_spectra):
    with pytest.raises(ValueError, match=r"wk_chrom\.mzML\.gz holds no scans, only chromatograms"):
        spectra.fit([real_spectra / "formats/lcms/wk_chrom.mzML.gz"], SETTINGS)
    levels = [s.ms_level for s in spectra.read(real_spectra / "formats/lcms/uv_test_mini.mzML.gz")]
    assert sorted(levels) == [0] * 5 + [1] * 5
