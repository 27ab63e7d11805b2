from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest

import spectra
from spectra.maldi import prepared


def test_a_fold_sees_nothing_of_the_held_out_spectra(cohort):
    # These have another peak width, range and peaks: any leak would show in the map.
    others = spectra.simulate(20, resolution=900, mz_range=(2400, 6000), seed=5).spectra
    named = dict(enumerate([*cohort.spectra, *others]))
    with pytest.warns(spectra.SpectraWarning):
        source = spectra.source(named)
    inside, alone = source.fit(np.arange(16)), spectra.fit(cohort.spectra[:16])
    assert inside.to_arrays()[1] == alone.to_arrays()[1]
    np.testing.assert_array_equal(inside.mz, alone.mz)
    np.testing.assert_array_equal(inside.landmarks, alone.landmarks)
    expected = alone.transform(cohort.spectra)
    np.testing.assert_allclose(source.transform(inside)[:24], expected, rtol=1e-12)


def test_folds_in_threads_share_the_work_on_each_spectrum(cohort, monkeypatch):
    calls, process = [], prepared.process_spectra

    def counted(few, settings, width, centroided):
        calls.extend((one.name, width) for one in few)
        return process(few, settings, width, centroided)

    monkeypatch.setattr(prepared, "process_spectra", counted)
    source = spectra.source(cohort.spectra)
    folds = [np.delete(np.arange(24), np.s_[k::6]) for k in range(6)]
    with ThreadPoolExecutor(2) as threads:
        tables = list(threads.map(lambda rows: source.transform(source.fit(rows)), folds))
    assert len(calls) == len(set(calls)) <= 2 * 24
    pd.testing.assert_frame_equal(tables[3], source.transform(source.fit(folds[3])))


def test_a_peak_has_one_name_in_all_folds(cohort):
    source = spectra.source(cohort.spectra)
    maps = [source.fit(rows) for rows in np.split(np.arange(24), 3)]
    names = source.match(maps)
    true_peak = {}
    for feature_map, labels in zip(maps, names, strict=True):
        assert len(set(labels)) == len(feature_map.mz)
        nearest = np.abs(feature_map.mz[:, None] - cohort.peaks.mz.to_numpy()).argmin(axis=1)
        for label, peak in zip(labels, nearest, strict=True):
            assert true_peak.setdefault(label, peak) == peak
    assert len(true_peak) == len(set(true_peak.values()))


def test_unusable_spectra_are_not_samples(cohort):
    with pytest.warns(spectra.SpectraWarning, match=r"blank \(empty\)"):
        source = spectra.source([spectra.Spectrum([], [], "blank"), *cohort.spectra])
    assert source.samples == cohort.labels.index.tolist()
    with pytest.raises(ValueError, match="several spectra are named s001"):
        spectra.source(cohort.spectra[:1] * 2)


def test_files_beyond_the_memory_budget_are_read_again(cohort, write_sheet, monkeypatch):
    files = sorted(write_sheet(cohort.spectra[:6], "ababab").parent.glob("*.csv"))
    kept = spectra.extract(files).features
    monkeypatch.setattr(prepared, "_KEPT_BYTES", 0)
    pd.testing.assert_frame_equal(spectra.extract(files).features, kept)
