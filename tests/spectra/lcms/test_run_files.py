import shutil

import pandas as pd
import pytest

import spectra
from spectra import RunSettings, SpectraWarning


@pytest.fixture
def paths(study, example_files, tmp_path):
    (tmp_path / "runs").mkdir()
    paths = [tmp_path / "runs" / f"{name}.mzML" for name in list(study.runs)[:3]]
    for path in paths:
        example_files.write_run(path, study.runs[path.stem])
    return paths


def test_an_archive_is_its_runs_and_never_one_run(paths, run_map, tmp_path):
    archive = shutil.make_archive(tmp_path / "batch", "zip", tmp_path / "runs")
    pd.testing.assert_frame_equal(*(spectra.transform(run_map, own) for own in (archive, paths)))
    with pytest.raises(ValueError, match="holds 3 files, where one run needs one"):
        spectra.transform(run_map, {"a": archive})


def test_a_file_cut_short_is_refused_or_on_request_listed(paths):
    paths[1].write_bytes(paths[1].read_bytes()[:5000])
    with pytest.raises(ValueError, match=r"s002\.mzML: it is damaged"):
        spectra.extract(paths, RunSettings())
    with pytest.warns(SpectraWarning, match=r"1 run left out: s002 \(unreadable: cannot read"):
        found = spectra.extract(paths, RunSettings(), skip_unreadable=True)
    assert found.features.index.tolist() == ["s001", "s003"]
    assert found.quality["usable"].tolist() == [True, False, True]


def test_the_cache_serves_only_the_same_file_and_settings(paths, run_map, tmp_path, monkeypatch):
    cache = tmp_path / "cache"
    first = spectra.transform(run_map, paths, cache=cache)
    shutil.copy(paths[0], paths[1])
    monkeypatch.setattr("spectra.lcms.prepared.detect", lambda *_: pytest.fail("not cached"))
    again = spectra.transform(run_map, paths, cache=cache)
    assert (again.to_numpy() == first.to_numpy()[[0, 0, 2]]).all()
    with pytest.raises(pytest.fail.Exception, match="not cached"):
        spectra.fit(paths, RunSettings(ppm=5), cache=cache)
