import pytest

import spectra
from spectra.reading import text

POINTS = "mz,intensity\n1000.5,3\n1001.5,4\n"


def test_a_spectrum_pasted_with_its_code_fence(write):
    (one,) = spectra.read(write("a.csv", f"```csv\n{POINTS}```\n"))
    assert one.mz.tolist() == [1000.5, 1001.5] and one.intensity.tolist() == [3, 4]


def test_a_spectrum_past_the_limit_is_refused(write, monkeypatch):
    monkeypatch.setattr(text, "MOST_CHARACTERS", len(POINTS) - 1)
    with pytest.raises(ValueError, match=r"a\.csv: it is past the limit"):
        spectra.read(write("a.csv", POINTS))
