import pytest

import jsig
import spectra
from spectra.reading import files

POINTS = "mz,intensity\n1000.5,3\n1001.5,4\n"


def test_a_spectrum_pasted_with_its_code_fence(write):
    (one,) = spectra.read(write("a.csv", f"```csv\n{POINTS}```\n"))
    assert one.mz.tolist() == [1000.5, 1001.5] and one.intensity.tolist() == [3, 4]


def test_a_spectrum_past_the_limit_is_refused(write, monkeypatch):
    monkeypatch.setattr(files, "MOST_TEXT_BYTES", len(POINTS) - 1)
    with pytest.raises(ValueError, match=r"a\.csv: it is past the limit"):
        spectra.read(write("a.csv", POINTS))


@pytest.mark.parametrize(
    "row", ["1000,5 123", "1000.5\t123 # a", "1 000,5 \t123", "1000.5\u3000123", "1000.5;123;inf"]
)
def test_spaces_as_separators_and_inside_numbers(write, row):
    (one,) = spectra.read(write("a.txt", f"{row}\n{row.replace('000', '001')}\n"))
    assert one.mz.tolist() == [1000.5, 1001.5] and one.intensity.tolist() == [123, 123]


def test_a_matrix_whose_ids_are_two_numbers_is_split_on_its_commas(write):
    x, _ = jsig.read(write("a.csv", "mz rt,s1,s2\n500.25 12.3,1.5,2.5\n600.5 14.1,2.5,3.5\n"))
    assert x.to_dict("list") == {"500.25 12.3": [1.5, 2.5], "600.5 14.1": [2.5, 3.5]}
