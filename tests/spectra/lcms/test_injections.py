import numpy as np
import pytest

import spectra
from spectra import Injections, RunSettings, SpectraWarning

QC = ["r0", "r2", "r4"]


@pytest.fixture(scope="module")
def batch_of(run_of):
    """Five runs that fade by a tenth each. The samples have twice what the pool has."""

    def batch(gain):
        levels = gain * 0.9 ** np.arange(5) * [1, 2, 1, 2, 1]
        peaks = [[(300 + 7 * n, 30 + 9 * n, 6, 1e5 * own) for n in range(5)] for own in levels]
        return {f"r{n}": run_of(own, seconds=100) for n, own in enumerate(peaks)}

    return batch


def test_a_later_batch_is_brought_to_the_level_of_the_training_pool(batch_of):
    found = spectra.extract(Injections(batch_of(1), qc=QC, order=range(5)), RunSettings(noise=100))
    assert found.features.index.tolist() == ["r1", "r3"]
    twice_the_pool = np.tile(2 * found.feature_map.qc_level, (2, 1))
    np.testing.assert_allclose(found.features, twice_the_pool, rtol=0.01)

    weaker = batch_of(0.3)
    table = spectra.transform(found.feature_map, Injections(weaker, qc=QC, order=range(5)))
    np.testing.assert_allclose(table, twice_the_pool, rtol=0.01)
    with pytest.warns(SpectraWarning, match="not corrected for drift: no QC runs came with it"):
        spectra.transform(found.feature_map, weaker["r1"])


def test_each_batch_is_corrected_by_its_own_qc_runs(batch_of):
    runs = batch_of(1) | {f"b{name}": run for name, run in batch_of(0.3).items()}
    qc = [*QC, *(f"b{name}" for name in QC)]
    injections = Injections(runs, qc=qc, order=[*range(5)] * 2, batch="aaaaabbbbb")
    table = spectra.extract(injections, RunSettings(noise=100)).features
    np.testing.assert_allclose(table / table.iloc[0], 1, rtol=0.01)


def test_a_failed_qc_run_does_not_count(batch_of):
    runs = batch_of(1) | {"r2": batch_of(1e-3)["r2"]}
    with pytest.raises(ValueError, match=r"needs 3 usable QC runs .* has 2"):
        spectra.fit(Injections(runs, qc=QC, order=range(5)), RunSettings(noise=100))


@pytest.mark.parametrize(
    ("choice", "message"),
    [
        ({"qc": ["r0", "r2", "r9"]}, "r9, which are not among the runs"),
        ({"qc": QC[:2]}, "needs 3 usable QC runs"),
        ({"order": [0, 1, 1, 2, 3]}, "r1, r2 share a place"),
        ({"order": [0, 1, "third", 3, 4]}, "order of r2 is not a number"),
        ({"order": {"r0": 1}}, "no order is given for r1"),
    ],
)
def test_a_bad_sequence_is_refused_before_any_file_is_read(choice, message):
    with pytest.raises(ValueError, match=message):
        Injections([f"r{n}.mzML" for n in range(5)], **{"qc": QC, "order": range(5)} | choice)
