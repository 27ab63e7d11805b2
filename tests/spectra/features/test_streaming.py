from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.signal import savgol_filter

import spectra
from spectra.core import cache
from spectra.core.prepared import Reading
from spectra.core.spill import SpillStore
from spectra.maldi import prepared


@pytest.fixture
def files(cohort, tmp_path):
    for one in cohort.spectra[:8]:
        np.savetxt(tmp_path / f"{one.name}.txt", np.column_stack([one.mz, one.intensity]), "%.4f")
    return sorted(tmp_path.glob("*.txt"))


@pytest.fixture
def work(monkeypatch):
    """Lists each reading and each processing of a spectrum."""
    done = []

    def count(name):
        function = getattr(prepared, name)
        monkeypatch.setattr(prepared, name, lambda *own: done.append(name) or function(*own))

    count("read_one")
    count("process_spectra")
    return done


def test_spectra_beyond_the_memory_budget_give_the_same_features(files, monkeypatch):
    expected = spectra.extract(files).features
    monkeypatch.setattr(prepared, "_KEPT_BYTES", 0)
    monkeypatch.setattr(prepared, "_KEPT_PROCESSED_BYTES", 0)
    source = spectra.source(files)
    assert [store.bytes_in_memory for store, _ in source.prepared._processed.values()] == [0]
    pd.testing.assert_frame_equal(
        source.transform(source.fit(range(8))), expected, check_exact=True
    )


def test_spilled_vectors_of_any_size_come_back_whole_and_aligned():
    store = SpillStore(0)
    given = [np.ones(3, np.float32), np.arange(100_000), np.empty(0), np.arange(5.0)]
    for values, fetch in zip(given, [store.put(own) for own in given], strict=True):
        np.testing.assert_array_equal(fetch(), values, strict=True)
        assert fetch().flags.aligned


def test_a_cache_spares_all_work_but_that_on_a_changed_file(files, work, tmp_path):
    expected = spectra.extract(files)
    spectra.extract(files, cache=tmp_path / "cache")
    work.clear()
    again = spectra.extract(files, cache=tmp_path / "cache")
    spectra.fit(files, spectra.Settings(min_frequency=0.5), cache=tmp_path / "cache")
    assert work == []
    pd.testing.assert_frame_equal(again.features, expected.features, check_exact=True)
    pd.testing.assert_frame_equal(again.quality, expected.quality, check_exact=True)

    np.savetxt(files[0], np.loadtxt(files[1]) * [1, 2], "%.4f")
    changed = spectra.transform(again.feature_map, files, cache=tmp_path / "cache")
    assert work == ["read_one", "process_spectra"]
    np.testing.assert_allclose(changed.iloc[0], expected.features.iloc[1], rtol=1e-3, atol=1e-6)


def test_an_interrupted_analysis_goes_on_where_it_stopped(files, work, tmp_path, monkeypatch):
    def interrupt(path):
        if path == files[5]:
            raise KeyboardInterrupt
        return read_one(path)

    read_one = prepared.read_one
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(prepared, "read_one", interrupt)
        spectra.fit(files, cache=tmp_path / "cache")
    work.clear()
    prepared.PreparedSpectra(files, spectra.Settings(), Reading(cache=tmp_path / "cache"))
    assert work == ["read_one"] * 3


def test_a_damaged_cache_is_named(files, tmp_path):
    (tmp_path / cache.FILE_NAME).write_text("words" * 100)
    with pytest.raises(ValueError, match=r"as a cache .* delete it"):
        spectra.fit(files, cache=tmp_path)


def test_unreadable_files_are_skipped_on_request_and_listed(files, tmp_path):
    (tmp_path / "bad.txt").write_text("words")
    given = [tmp_path / "bad.txt", *files, tmp_path / "lost.txt"]
    with pytest.warns(spectra.SpectraWarning, match=r"2 spectra left out: bad .*lost .*no such"):
        found = spectra.extract(given, skip_unreadable=True)
    assert found.quality["flags"].str.startswith("unreadable").sum() == 2
    pd.testing.assert_frame_equal(found.features, spectra.extract(files).features)


@pytest.mark.parametrize("times", [2, 3])
def test_rows_written_several_times_are_one_point(cohort, feature_map, times):
    run = cohort.spectra[:16]
    repeated = [
        replace(
            one, mz=one.mz.repeat(times), intensity=one.intensity.repeat(times), centroided=None
        )
        for one in run
    ]
    np.testing.assert_allclose(spectra.fit(repeated).mz, feature_map.mz, rtol=1e-7)


def test_the_bins_of_weis_et_al():
    run = spectra.simulate(2, mz_range=(1900, 20100), resolution=200).spectra
    table = spectra.extract(run, spectra.Settings.weis()).features
    np.testing.assert_array_equal(table.columns, np.arange(2001.5, 20000, 3))
    mz, smoothed = run[0].mz, savgol_filter(np.sqrt(run[0].intensity.astype(float)), 21, 3).clip(0)
    baseline = smoothed.copy()
    for k in range(20, 0, -1):
        baseline[k:-k] = np.minimum(baseline[k:-k], (baseline[: -2 * k] + baseline[2 * k :]) / 2)
    y = (smoothed - baseline) / np.trapezoid(smoothed - baseline, mz)
    expected = np.histogram(mz, np.arange(2000, 20001, 3), weights=y)[0]
    np.testing.assert_allclose(table.iloc[0], expected, atol=1e-4 * expected.max())
