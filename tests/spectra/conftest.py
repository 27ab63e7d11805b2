import pandas as pd
import pytest

import spectra


@pytest.fixture(scope="session")
def cohort():
    return spectra.simulate(24, n_peaks=40, resolution=400, mz_range=(2000, 6000), seed=1)


@pytest.fixture(scope="session")
def feature_map(cohort):
    return spectra.fit(cohort.spectra[:16])


@pytest.fixture(scope="session")
def real_spectra(shared_data):
    return shared_data / "spectra"


@pytest.fixture
def write_sheet(tmp_path):
    """Saves spectra as text files, and returns the path of a sample sheet that names them."""

    def write(run, labels, name="samples.tsv"):
        for one in run:
            table = pd.DataFrame({"mz": one.mz, "intensity": one.intensity})
            table.to_csv(tmp_path / f"{one.name}.csv", index=False)
        names = [one.name for one in run]
        sheet = {"sample": names, "file": [f"{n}.csv" for n in names], "label": list(labels)}
        sheet["specimen"] = [f"p{i // 4}{i % 2}" for i in range(len(names))]
        pd.DataFrame(sheet).to_csv(tmp_path / name, sep="\t", index=False)
        return tmp_path / name

    return write
