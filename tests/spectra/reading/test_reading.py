import base64
import gzip
import json
import shutil
import subprocess
import sys
import zlib
from pathlib import Path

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


def test_bruker_cubic_calibration_matches_brukers_own_export(real_spectra):
    (raw,) = spectra.read(real_spectra / "formats/bruker/cubic")
    (export,) = spectra.read(real_spectra / "formats/mzml/cubic_export_cropped.mzML")
    np.testing.assert_allclose(raw.mz[(raw.mz >= 3000) & (raw.mz <= 4000)], export.mz, rtol=2e-7)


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
        ("tags.mzML", mzml().replace("<binaryDataArray ", "<other ", 1).encode(), "damaged"),
        ("zlib.mzML", mzml(compress=True).replace(">eJ", ">eJAAAA").encode(), "damaged"),
        ("huge.mzML", mzml().replace('th="4"', 'th="9000000000"').encode(), "the limit is"),
        ("page.xml", b"<html></html>", "not mzML"),
        ("a.raw", b"1 2", "no known format"),
        ("cut.txt.gz", gzip.compress(b"1 2\n" * 99, mtime=0)[:-9], "ended before"),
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
        ({"SPType": 2}, "LIFT"),
        ({"SPType": 1}, "fragment"),
        ({"counts": []}, "empty"),
        ({"NTBCal": "<V1.0CTOF2CalibrationConstants 2e4 2 0 1e6 0 -9 0 2>"}, "ascending"),
        ({"file": "other"}, "acqus"),
        ({"ML1": 0}, "not calibrated"),
        ({"DW": ""}, "no number for DW"),
    ],
)
def test_bruker_refusals(tmp_path, changes, cause):
    with pytest.raises(ValueError, match=cause):
        spectra.read(write_bruker(tmp_path, **changes))


def test_bruker_cubic_calibration_matches_a_published_fit_to_brukers_export(tmp_path):
    """The constants of a real acquisition, and the parabola through all points of its mzXML.

    Both are from the discussion at github.com/sgibb/readBrukerFlexData/issues/3.
    """
    block = (
        "<V3.0CCalibrator 12 1 V1.0CTOF2CalibrationConstants 48 0.25 3884.868239229128\n"
        "1164156.9998801197 6.1682474689786355 -0.063083671657452864 -34.362308485323794 2 "
        "V1.0CTOF2CalibrationConstants 0 0 0 0 0 0 0 -1  >"
    )
    size = 206_848
    (one,) = spectra.read(write_bruker(tmp_path, np.zeros(size), TD=size, NTBCal=block))
    parabola = np.polyfit(48 + 0.25 * np.arange(size), one.mz, 2)
    assert [f"{own:.6e}" for own in parabola] == ["7.915023e-07", "-2.619041e-03", "2.599336e+01"]


@pytest.mark.parametrize(
    ("written", "delay"), [("20000.599999999999", 20000.6), ("20000,6", 20000.6), ("777.5", 20000)]
)
def test_bruker_delay_has_its_fraction(tmp_path, written, delay):
    block = f"<V3.0CCalibrator 1 V3.0CTOFCalibrationConstants\n{written} 2 400 5.4e6 -0.011 2 >"
    (one,) = spectra.read(write_bruker(tmp_path, NTBCal=block))
    time = 400 + np.sqrt(1e12 / 5.4e6 * one.mz) - 0.011 * one.mz
    np.testing.assert_allclose(time, delay + 2 * np.arange(100), rtol=1e-13)


@pytest.mark.parametrize("zipped", [False, True])
def test_a_biotyper_project_names_its_isolates(tmp_path, zipped):
    tail = "-8169-4181-b6f8-2f83a39b56dc"
    samples = {
        f"a/0000000a{tail}": ('{"AnalyteId": "K12"}', "K12/0000000a/0_A1/1"),
        f"b/0000000b{tail}": ('\ufeff{"AnalyteId": " K12\\n"}', "K12/0000000b/0_A1/1"),
        "c/922145": ('{"AnalyteId": "922145"}', "922145/0_A1/1"),
        "d/x": ('{"AnalyteId": "BTS"}', "BTS/d/x/0_A1/1/1SLin/fid"),
        "e/x": ('{"AnalyteId": "BTS"}', "BTS/e/x/0_A1/1/1SLin/fid"),
        f"f/0000000c{tail}": ('{"AnalyteId": null}', f"0000000c{tail}/0_A1/1"),
        f"i/0000000d{tail}": ("{}", "K13/0000000d/0_A1/1"),
        "g/notes": ("words", "notes/0_A1/1"),
        "h/list": ("[]", "list/0_A1/1"),
    }
    for folder, (info, _) in samples.items():
        (spot := tmp_path / "all" / folder / "0_A1/1/1SLin").mkdir(parents=True)
        write_bruker(spot)
        (spot.parents[2] / "info").write_bytes(info.encode())
    listed = [
        {"AnalyteUid": f"0000000{own}{tail}", "AnalyteId": f"K{int(own, 16)}"} for own in "ed"
    ]
    (tmp_path / "all/i/runInfo.json").write_text(json.dumps({"Analytes": listed}))
    root = packed(tmp_path / "all", "zip") if zipped else tmp_path / "all"
    assert [one.name for one in spectra.read(root)] == [samples[own][1] for own in sorted(samples)]
    assert spectra.read(root / f"a/0000000a{tail}/0_A1/1/1SLin/fid")[0].name.startswith("K12/")


def test_bruker_fields_may_be_empty_and_a_fid_short(tmp_path):
    (whole,) = spectra.read(write_bruker(tmp_path, Lift1="", Lift2="<>", TLift="", SPType=0))
    with pytest.warns(spectra.SpectraWarning, match="holds 60 points, but its acqu declares 100"):
        (short,) = spectra.read(write_bruker(tmp_path, range(60)))
    np.testing.assert_array_equal(short.mz, whole.mz[:60])
    np.testing.assert_array_equal(short.intensity, np.arange(60))


@pytest.mark.parametrize(
    "folders",
    [
        ["patient1/0_A1_1SLin", "patient1/0_A2_1SLin"],
        ["p/0_A1/1/1SLin", "p/0_A1/1/1SRef"],
        ["monday/p/0_A1/1/1SLin", "tuesday/p/0_A1/1/1SLin"],
    ],
)
def test_each_bruker_acquisition_has_its_own_name(tmp_path, folders):
    for folder in folders:
        (tmp_path / folder).mkdir(parents=True)
        write_bruker(tmp_path / folder)
    names = [one.name for one in spectra.read(tmp_path)]
    assert [name.removesuffix("/fid") for name in names] == folders


@pytest.mark.parametrize("title", ["int,mz", "y,m/z", "Intensity,x", "counts,Mass (Da)", "I,MZ"])
def test_a_title_that_names_either_axis_settles_both(tmp_path, title):
    (tmp_path / "a.csv").write_text(f"{title}\n50,1000.1\n900,1000.2\n40,1000.3\n")
    (one,) = spectra.read(tmp_path / "a.csv")
    assert (one.mz.tolist(), one.intensity.tolist()) == ([1000.1, 1000.2, 1000.3], [50, 900, 40])


@pytest.mark.parametrize("row", ["1000\t1,234", "1,000;7", "1000 12,345", '1000,"1,234"'])
def test_a_comma_that_could_be_either_mark_is_refused(tmp_path, row):
    (tmp_path / "a.txt").write_text(f"{row}\n1001{row[4 + (row[1] == ',')]}5\n")
    with pytest.raises(ValueError, match="on line 1 is ambiguous"):
        spectra.read(tmp_path / "a.txt")


def mzxml(*attributes, centroided=0):
    peaks = base64.b64encode(np.column_stack([MZ, INTENSITY]).astype(">f4").tobytes()).decode()
    scans = "".join(
        f'<scan num="{number}" msLevel="1" peaksCount="4" {own}>'
        f'<peaks precision="32" byteOrder="network" pairOrder="m/z-int">{peaks}</peaks></scan>'
        for number, own in enumerate(attributes, 1)
    )
    return (
        f'<?xml version="1.0"?><mzXML><msRun scanCount="{len(attributes)}">'
        f'<dataProcessing centroided="{centroided}"/>{scans}</msRun></mzXML>'
    )


@pytest.mark.parametrize("of_file", [0, 1])
def test_an_mzxml_scan_speaks_for_itself(tmp_path, of_file):
    scans = 'centroided="1" retentionTime="PT0S"', "centroided='0'", 'retentionTime="PT2M"'
    (tmp_path / "a.mzXML").write_text(mzxml(*scans, centroided=of_file))
    run = spectra.read(tmp_path / "a.mzXML")
    assert [one.centroided for one in run[:2]] == [True, False]
    assert is_centroided(run[2]) or not of_file
    assert [one.retention_time for one in run] == [0, None, 120]


def test_an_mzxml_scan_with_fewer_points_than_it_declares_is_refused(tmp_path):
    (tmp_path / "a.mzXML").write_text(mzxml("").replace('Count="4"', 'Count="4000000"'))
    with pytest.raises(ValueError, match="does not hold the 4,000,000 points"):
        spectra.read(tmp_path / "a.mzXML")


@pytest.mark.parametrize("term", ["MS:1000620", "MS:1000804", "MS:1000805", "MS:1000806"])
def test_a_scan_of_light_is_no_mass_spectrum(tmp_path, term):
    mark = f'<cvParam cvRef="MS" accession="{term}" name="light"/><binaryDataArrayList'
    (tmp_path / "a.mzML").write_text(mzml().replace("<binaryDataArrayList", mark))
    assert [one.ms_level for one in spectra.read(tmp_path / "a.mzML")] == [0]
    with pytest.raises(ValueError, match="holds no spectrum"):
        spectra.fit([tmp_path / "a.mzML"])


def ciphergen(voltage="massCalibrationU"):
    fields = {voltage: 20000, "massCalibrationA": 2e8, "massCalibrationB": 1e-3}
    fields |= {"massCalibrationT0": 0, "spotCorrectionFactor": 1, "digitizerRate": 1e6}
    fields |= {"tofDataSamples": "5 6 7"}
    return f"<spectrum>{''.join(f'<{k}>{v}</{k}>' for k, v in fields.items())}</spectrum>"


@pytest.mark.parametrize("voltage", ["massCalibrationU", "ionSourceVoltage"])
@pytest.mark.parametrize(("name", "pack"), [("a.xml", bytes), ("a.xml.gz", gzip.compress)])
def test_ciphergen(tmp_path, voltage, name, pack):
    (tmp_path / name).write_bytes(pack(ciphergen(voltage).encode()))
    (one,) = spectra.read(tmp_path / name)
    np.testing.assert_allclose(one.mz, [20, 24, 36])
    assert (one.name, one.intensity.tolist()) == ("a", [5, 6, 7])


def packed(folder, kind):
    return Path(shutil.make_archive(str(folder), kind, folder))


@pytest.mark.parametrize("kind", ["zip", "tar", "gztar", "xztar"])
def test_an_archive_reads_as_its_folder_would(tmp_path, kind):
    (spot := tmp_path / "plate/p1/0_A1/1/1SLin").mkdir(parents=True)
    (loose,) = spectra.read(write_bruker(spot))
    (tmp_path / "plate/b.mzML.gz").write_bytes(gzip.compress(mzml().encode()))
    (tmp_path / "plate/._b.mzML").write_text("a resource fork")
    (tmp_path / "plate/notes.txt").write_text("words")
    archive = packed(tmp_path / "plate", kind)
    shutil.rmtree(tmp_path / "plate")
    first, second = spectra.read(archive)
    assert (first.name, second.name) == ("p1/0_A1/1", "b")
    np.testing.assert_array_equal([first.mz, first.intensity], [loose.mz, loose.intensity])
    np.testing.assert_array_equal(spectra.read(archive / "b.mzML.gz")[0].mz, MZ)
    with pytest.raises(FileNotFoundError, match=r"c\.mzML"):
        spectra.read(archive / "c.mzML")
    assert list(tmp_path.iterdir()) == [archive]
    archive.write_bytes(archive.read_bytes()[:600])
    with pytest.raises(ValueError, match="archive is damaged"):
        spectra.read(archive)


@pytest.mark.parametrize("kind", ["zip", "gztar"])
def test_an_archive_past_its_limits_is_refused(tmp_path, monkeypatch, kind):
    monkeypatch.setattr("spectra.reading.archives.MOST_MEMBER_BYTES", 1000)
    for name, rows, cause in [("large", 300, "past the limit"), ("bomb", 10**6, "200 times")]:
        (tmp_path / name).mkdir()
        (tmp_path / name / "a.txt").write_text("1 2\n" * rows)
        with pytest.raises(ValueError, match=cause):
            spectra.read(packed(tmp_path / name, kind))


def damaged(content, rng):
    """Cut short, or with a stretch dropped, repeated, or replaced by noise or an odd number."""
    start = int(rng.integers(len(content)))
    end = start + int(rng.integers(1, 9))
    odd = [b"", content[start:end] * 9, rng.bytes(end - start), b"1e999", b"-1", b"9" * 12, b"\n"]
    pick = int(rng.integers(len(odd) + 1))
    return content[:start] + (b"" if pick == len(odd) else odd[pick] + content[end:])


@pytest.mark.filterwarnings("ignore::spectra.SpectraWarning", "error::RuntimeWarning")
@pytest.mark.parametrize(
    "name",
    ["a.csv", "a.txt.gz", "a.mzML", "a.mzXML", "a.xml", "acqu", "fid", "p.zip", "p.tar.gz"],
)
def test_any_bytes_give_spectra_or_an_error_that_names_the_file(tmp_path, capfd, name):
    table = b"m/z;Int\n1000,25;5\n1000,75;1234\n1001,25;-0,5\n"
    texts = {"a.mzML": mzml(compress=True), "a.mzXML": mzxml("", ""), "a.xml": ciphergen()}
    texts = {key: text.encode() for key, text in texts.items()}
    (folder := tmp_path / "p").mkdir()
    fid = write_bruker(folder, NTBCal="<V1.0CTOF2CalibrationConstants 2e4 2 9 1e6 0 1e-4 0 2>")
    texts |= {"a.csv": table, "a.txt.gz": gzip.compress(table, mtime=0)}
    path = packed(folder, {"p.zip": "zip"}.get(name, "gztar")) if name[0] == "p" else folder / name
    sound, rng, refused = texts.get(name) or path.read_bytes(), np.random.default_rng(0), 0
    for _ in range(100):
        path.write_bytes(damaged(sound, rng))
        try:
            run = spectra.read(fid if name == "acqu" else path)
        except (ValueError, FileNotFoundError) as error:
            assert str(error).startswith(f"cannot read {tmp_path}")
            refused += 1
        else:
            assert all(np.isfinite([one.mz, one.intensity]).all() for one in run)
    assert refused or name == "fid"
    assert capfd.readouterr() == ("", "")


def test_arrays_are_checked():
    with pytest.raises(ValueError, match="'a' has a missing or infinite intensity at point 2"):
        spectra.Spectrum([1, 2], [1, np.nan], "a")
    with pytest.raises(ValueError, match="one intensity for each m/z"):
        spectra.Spectrum([1, 2], [1])


def test_import_is_light():
    code = "import spectra, sys; print({'pyopenms', 'matplotlib', 'jsig'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
