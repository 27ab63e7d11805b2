import base64
import gzip
import subprocess
import sys
import zlib

import numpy as np
import pandas as pd
import pytest

import spectra
from spectra.reading.spectrum import is_centroided

MZ = np.array([1000.25, 1000.75, 1001.25, 19999.000123])
INTENSITY = np.array([5.0, 1234.0, -0.5, 7.0])


def test_every_sample_file_reads_as_expected(real_spectra):
    folder = real_spectra / "formats"
    expected = pd.read_csv(folder / "expected.tsv", sep="\t")
    for row in expected[~expected.read_by.str.contains("drops")].itertuples():
        run = spectra.read(folder / row.file)
        assert len(run) == row.n_spectra, row.file
        if run:
            assert len(run[0]) == row.n_points, row.file
            assert run[0].mz.dtype == np.float64
            np.testing.assert_allclose(run[0].mz[[0, -1]], [row.first_mz, row.last_mz], atol=1e-6)
            np.testing.assert_allclose(run[0].intensity.sum(), row.intensity_sum, rtol=1e-6)


@pytest.mark.parametrize(("kind", "spot"), [("linear", "0_A1"), ("hpc", "0_A20")])
def test_bruker_calibration_matches_brukers_own_export(real_spectra, kind, spot):
    (raw,) = spectra.read(real_spectra / "formats/bruker" / kind)
    (export,) = spectra.read(real_spectra / f"formats/mzxml/{kind}_compassxport.mzXML")
    assert raw.name == f"{kind}/{spot}/1"
    assert not is_centroided(export)
    ppm = 1e6 * np.abs(raw.mz[raw.intensity > 0] / export.mz - 1)
    assert np.quantile(ppm, 0.99) < 0.1


def test_numpress_gives_the_same_spectrum(real_spectra):
    folder = real_spectra / "formats/mzml"
    (plain,) = spectra.read(folder / "linear_64_plain_indexed.mzML")
    for name in ("linear_numpress_linear_pic_zlib", "linear_numpress_linear_slof"):
        (packed,) = spectra.read(folder / f"{name}.mzML")
        np.testing.assert_allclose(packed.mz, plain.mz, rtol=1e-8)
        np.testing.assert_allclose(packed.intensity, plain.intensity, rtol=2e-4)


TERMS = {
    "32-bit float": "MS:1000521",
    "64-bit float": "MS:1000523",
    "zlib compression": "MS:1000574",
    "no compression": "MS:1000576",
    "m/z array": "MS:1000514",
    "intensity array": "MS:1000515",
}


def mzml(bits=64, compress=False, reverse=False):
    def array(values, kind):
        data = values.astype(f"<f{bits // 8}").tobytes()
        text = base64.b64encode(zlib.compress(data) if compress else data).decode()
        terms = [f"{bits}-bit float", "zlib compression" if compress else "no compression", kind]
        params = "".join(f'<cvParam cvRef="MS" accession="{TERMS[t]}" name="{t}"/>' for t in terms)
        return (
            f'<binaryDataArray encodedLength="{len(text)}">{params}'
            f"<binary>{text}</binary></binaryDataArray>"
        )

    arrays = [array(MZ, "m/z array"), array(INTENSITY, "intensity array")][:: -1 if reverse else 1]
    return (
        '<?xml version="1.0"?><mzML xmlns="http://psi.hupo.org/ms/mzml" version="1.1.0">'
        '<run id="r" defaultInstrumentConfigurationRef="i">'
        '<spectrumList count="1" defaultDataProcessingRef="d">'
        '<spectrum index="0" id="scan=1" defaultArrayLength="4">'
        f'<binaryDataArrayList count="2">{"".join(arrays)}</binaryDataArrayList>'
        "</spectrum></spectrumList></run></mzML>"
    )


@pytest.mark.parametrize("bits", [32, 64])
@pytest.mark.parametrize("compress", [False, True])
@pytest.mark.parametrize("reverse", [False, True])
def test_mzml_encodings(tmp_path, bits, compress, reverse):
    (tmp_path / "a.mzML").write_text(mzml(bits, compress, reverse))
    (one,) = spectra.read(tmp_path / "a.mzML")
    assert one.name == "a"
    np.testing.assert_array_equal(one.mz, MZ.astype(f"f{bits // 8}"))
    np.testing.assert_array_equal(one.intensity, INTENSITY)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("cut.mzML", mzml()[:400].encode(), "cut short"),
        ("blank.mzML", b"", "empty"),
        ("page.xml", b"<html></html>", "not mzML"),
        ("a.raw", b"1 2", "no known format"),
        ("cut.txt.gz", gzip.compress(b"1 2\n" * 99)[:-9], "ended before"),
        ("words.txt", b"hello\nworld\n", "no line holds"),
        ("gap.csv", b"mz,intensity\n1,2\n2,\n3,4\n", "line 3"),
        ("word.txt", b"1 2\n2 n/a\n", "line 2"),
        ("first.csv", b"mz,intensity\nNaN,2\n2,3\n3,4\n", "line 2"),
        ("wide.csv", b"1,2,3\n2,3,4\n", "3 columns"),
    ],
)
def test_an_unreadable_file_is_named_with_its_cause(tmp_path, capfd, name, content, cause):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(ValueError, match=f"cannot read .*{name}: .*{cause}"):
        spectra.read(tmp_path / name)
    assert capfd.readouterr() == ("", "")


def test_all_unreadable_files_of_a_cohort_are_named(tmp_path):
    (tmp_path / "b.txt").write_text("words")
    with pytest.raises(ValueError, match=r"(?s)2 of 2 files.*a\.txt.*no such file.*b\.txt"):
        spectra.fit([tmp_path / "a.txt", tmp_path / "b.txt"])


@pytest.mark.parametrize(
    "text",
    [
        "1000.25 5\n1000.75 1234\n1001.25 -0.5\n19999.000123 7",
        '\ufeff"M/Z","Intensity"\r\n1000.25,5\r\n1000.75,1234\r\n1001.25,-.5\r\n19999.000123,7\r\n',
        "Run 7 of 9\n\nm/z;Int\n1000,25;5\n1000,75;1234\n;\n1001,25;-0,5\n19999,000123;7\n;\n",
        "# m/z\tI\n1000.25\t5\n1000.75\t1,234\n1001.25\t-5E-1\n19,999.000123\t7\n# end\n",
        "n,Intensity,mass\n1,7,19999.000123\n2,-0.5,1001.25\n3,1234,1000.75\n4,5,1000.25\n",
        '"1000,25","5"\n"1000,75","1234"\n"1001,25","-0,5"\n"19999,000123","7"\n',
        "  1000,25   5\n  1000,75   1234\n  1001,25   -0,5\n  19999,000123   7\n",
        "Shots;500\n1 000,25;5\n1 000,75;1\u00a0234\n1 001,25;-0,5\n19 999,000123;7\n",
        "2024,12\nmz,intensity\n1000.25,5\n1000.75,1234\n1001.25,-0.5\n19999.000123,7\n",
    ],
)
def test_text_as_people_save_it(tmp_path, text):
    (tmp_path / "a.TXT").write_bytes(text.encode())
    (one,) = spectra.read(tmp_path / "a.TXT")
    np.testing.assert_allclose(one.mz, MZ, rtol=1e-15)
    np.testing.assert_array_equal(one.intensity, INTENSITY)


def write_bruker(folder, counts=range(100), file="acqu", order="<", **changes):
    values = {"TD": 100, "DELAY": 20000, "DW": 2, "ML1": "5.4e+006", "ML2": 400, "ML3": "-1.1e-002"}
    values |= {"BYTORDA": int(order == ">")} | changes
    (folder / file).write_text("".join(f"##${key}= {value} \n" for key, value in values.items()))
    np.array(counts, f"{order}i4").tofile(folder / "fid")
    return folder / "fid"


@pytest.mark.parametrize(("file", "order"), [("acqu", "<"), ("acqus", ">")])
def test_bruker_masses_solve_the_flight_equation(tmp_path, file, order):
    (one,) = spectra.read(write_bruker(tmp_path, file=file, order=order))
    time = 400 + np.sqrt(1e12 / 5.4e6 * one.mz) - 0.011 * one.mz
    np.testing.assert_allclose(time, 20000 + 2 * np.arange(100), rtol=1e-13)
    np.testing.assert_array_equal(one.intensity, np.arange(100))


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"NTBCal": "<V3.0CCalibrator 1\n V1.0CTOF2CalibrationConstants 1 2>"}, "cubic"),
        ({"Lift1": 5, "Lift2": 7}, "LIFT"),
        ({"counts": range(60)}, "holds 60 points, but its acqu declares 100"),
        ({"file": "other"}, "acqus"),
        ({"ML1": 0}, "not calibrated"),
        ({"DW": ""}, "no number for DW"),
    ],
)
def test_bruker_refusals(tmp_path, changes, cause):
    with pytest.raises(ValueError, match=cause):
        spectra.read(write_bruker(tmp_path, **changes))


def test_arrays_are_checked():
    with pytest.raises(ValueError, match="'a' has a missing or infinite intensity at point 2"):
        spectra.Spectrum([1, 2], [1, np.nan], "a")
    with pytest.raises(ValueError, match="one intensity for each m/z"):
        spectra.Spectrum([1, 2], [1])


def test_import_is_light():
    code = "import spectra, sys; print({'pyopenms', 'matplotlib', 'jsig'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
