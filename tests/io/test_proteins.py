"""DIA-NN, Olink and SomaScan."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import jsig
from jsig.io.expression import read_with_sheet

NAN = np.nan
SHEET = pd.DataFrame({"label": ["a", "b"]}, ["s1", "s2"])
RUNS = "D:\\raw\\s1.raw|D:\\raw\\s2.raw"
REPORT = """\
File.Name|Run|Protein.Group|Genes|PG.MaxLFQ|Genes.MaxLFQ|Precursor.Id|Q.Value|Global.PG.Q.Value
/raw/s1.d|s1|P1;P9|ALB|10.5|11|AAK2|0.001|0.001
/raw/s1.d|s1|P1;P9|ALB|10.5|11|CCK2|0.002|0.001
/raw/s1.d|s1|P2|CRP|0|0|DDK2|0.001|0.001
/raw/s1.d|s1|P3|TF|5|5|EEK2|0.001|0.04
/raw/s2.d|s2|P1;P9|ALB|20.5|21|AAK2|0.001|0.001
/raw/s2.d|s2|P2|CRP|30.5|31|DDK2|0.001|0.001
"""
NPX = """SampleID;Index;OlinkID;UniProt;Assay;Panel;PlateID;QC_Warning;LOD;NPX;Treatment
s1;1;OID00001;P05231;IL6;Inflammation;p1;Pass;1.0;2.5;drug
s1;1;OID00002;P05231;IL6;Oncology;p2;Warning;1.0;0.5;drug
s1;1;OID00009;EXT1;Extension control 1;Oncology;p2;Pass;1.0;0.0;drug
CONTROL_SAMPLE_AS 1;2;OID00001;P05231;IL6;Inflammation;p1;Pass;1.0;9.0;NA
CONTROL_SAMPLE_AS 1;3;OID00001;P05231;IL6;Inflammation;p3;Pass;1.0;9.5;NA
control_2;4;OID00002;P05231;IL6;Oncology;p2;Pass;1.0;4.5;placebo
control_2;4;OID00001;P05231;IL6;Inflammation;p1;Pass;-2.0;-1.5;placebo
"""
EXPLORE_HT = """SampleID,SampleType,OlinkID,Assay,AssayType,Count,NPX,AssayQC,SampleQC
s1,SAMPLE,OID1,IL6,assay,9,2.5,PASS,PASS
s1,SAMPLE,OID2,TNF,assay,9,3.5,WARN,PASS
s1,SAMPLE,OID3,EXT,ext_ctrl,9,0,NA,PASS
s2,SAMPLE,OID1,IL6,assay,9,7.5,PASS,FAIL
s2,SAMPLE,OID2,TNF,assay,9,4.5,WARN,PASS
s3,SAMPLE,OID1,IL6,assay,0,NA,PASS,FAIL
PC1,PLATE_CONTROL,OID1,IL6,assay,9,0.1,PASS,PASS
"""
ADAT = """!Checksum|0a1b
^HEADER
!Version|1.2
^COL_DATA
!Name|SeqId|Target|Organism|Type
^ROW_DATA
!Name|SampleId|SampleType|Barcode|RowCheck|Sex
^TABLE_BEGIN
|||||SeqId|10000-28_3|2171-12_1|10013-34_3|10001-7_3
|||||Target|CRBB2|HCE|Fc_MOUSE|c-Raf
|||||Organism|Human|Human|Mouse|Human
|||||Type|Protein|Hybridization Control Elution|Protein|Protein
SampleId|SampleType|Barcode|RowCheck|Sex|||||
s1|Sample|t1|PASS|F||476.5|1.0|2.0|310.1
170261|Calibrator||PASS|||1.0|1.0|1.0|1.0
170261|Calibrator||PASS|||1.0|1.0|1.0|1.0
190063|Buffer||PASS|||1.0|1.0|1.0|1.0
s2|Sample|t2|FLAG|M||474.4|3.0|4.0|293.5
"""


def said(recwarn):
    return " ".join(str(warning.message) for warning in recwarn)


@pytest.mark.parametrize(
    ("header", "notes"),
    [
        ("Protein.Group|Protein.Ids|Protein.Names|Genes|First.Protein.Description", "|P|N|G|D"),
        ("Protein.Group|Genes|N.Sequences|N.Proteotypic.Sequences", "|G|12|11"),
        ("Genes", ""),
    ],
)
def test_a_matrix_of_diann(write, header, notes):
    path = write("matrix.tsv", f"{header}|{RUNS}\nP1{notes}|10.5|\nP2{notes}|0|30.5\n")
    with pytest.warns(UserWarning, match="1 zero .* for missing"):
        x, _ = jsig.read(path, SHEET)
    assert x.index.tolist() == ["s1", "s2"] and x.columns.tolist() == ["P1", "P2"]
    assert_array_equal(x, [[10.5, NAN], [NAN, 30.5]])


def test_a_plain_table_of_genes_keeps_its_zeros(write):
    assert_array_equal(jsig.read(write("x.tsv", "Genes|s1|s2\nA|0|Filtered\n"))[0], [[0], [NAN]])


@pytest.mark.parametrize("lines_at_once", [3, 1000])
@pytest.mark.parametrize(
    ("part", "features", "expected"),
    [
        (None, ["P1;P9", "P2"], [[10.5, NAN], [20.5, 30.5]]),
        ("Genes.MaxLFQ", ["ALB", "CRP"], [[11, NAN], [21, 31]]),
    ],
)
def test_the_report_of_diann(write, monkeypatch, lines_at_once, part, features, expected):
    monkeypatch.setattr("jsig.io.delimited._LINES_AT_ONCE", lines_at_once)
    with pytest.warns(UserWarning, match="Left out 1 line of decoys, or with too high a q"):
        x, _ = jsig.read(write("report.tsv", REPORT), SHEET, part=part)
    assert x.columns.tolist() == features
    assert_array_equal(x, expected)


def test_a_long_table_may_have_any_number_of_lines_and_still_names_them(write, monkeypatch):
    monkeypatch.setattr("jsig.io.text.MOST_LINES", 70)
    monkeypatch.setattr("jsig.io.delimited._LINES_AT_ONCE", 30)
    text = REPORT + REPORT.splitlines(keepends=True)[1] * 100 + "/raw/s2.d|s2|P4"
    with pytest.raises(ValueError, match=r"Line 108 .* has 3 cells"):
        jsig.read(write("report.tsv", text))


@pytest.mark.parametrize(("part", "low"), [(None, 0.5), ("detected", NAN)])
def test_olink(write, recwarn, part, low):
    x, sheet = read_with_sheet(write("npx.csv", NPX), part=part)
    assert x.columns.tolist() == ["OID00001", "OID00002"]
    assert_array_equal(x, [[2.5, low], [-1.5, 4.5]])
    assert sheet["Treatment"].to_dict() == {"s1": "drug", "control_2": "placebo"}
    assert sheet["PlateID"].tolist() == ["p1; p2"] * 2
    for remark in ("1 control sample", "1 control assay", "detection (1)", "QC warning: 's1'"):
        assert remark in said(recwarn)


def test_olink_with_a_row_of_totals(write, recwarn):
    x, _ = jsig.read(write("npx.csv", NPX + "Total;;;;;;;;3.0;24.5;\n"))
    assert x.shape == (2, 2) and "'Total'" in said(recwarn)


def test_olink_leaves_out_what_failed(write, recwarn):
    x, _ = jsig.read(write("npx.csv", EXPLORE_HT))
    assert_array_equal(x, [[2.5, 3.5], [NAN, 4.5]])
    for remark in ("its QC: 2 values", "no value at all: 's3'", "QC warning: 'OID2'"):
        assert remark in said(recwarn)


def test_a_sample_of_the_sheet_is_no_control_whatever_its_name(write, recwarn):
    path = write("npx.csv", NPX.replace("control_2", "Control sample 2"))
    x, _ = jsig.read(path, SHEET.set_axis(["s1", "Control sample 2"]))
    assert len(x) == 2


@pytest.mark.parametrize("separator", "|,")
def test_somascan(write, recwarn, separator):
    x, y = jsig.read(write("study.txt", ADAT.replace("|", separator)), label="Sex")
    assert x.to_dict("list") == {"10000-28": [476.5, 474.4], "10001-7": [310.1, 293.5]}
    assert y.to_dict() == {"s1": "F", "s2": "M"}
    assert "(2 Calibrator, 1 Buffer) and 2 aptamers" in said(recwarn)
    assert "RowCheck: 's2'" in said(recwarn)


def test_a_sheet_may_name_the_tubes_of_somascan(write, recwarn):
    _, y = jsig.read(write("study.adat", ADAT), SHEET.set_axis(["t2", "t1"]))
    assert y.to_dict() == {"t1": "b", "t2": "a"}


@pytest.mark.parametrize(
    ("text", "part", "message"),
    [
        (REPORT.replace("10.5|11|CCK2", "99|11|CCK2"), None, "more than one value of 'P1;P9'"),
        (REPORT, "iBAQ", "The choices: 'PG.MaxLFQ', 'Genes.MaxLFQ'"),
        (NPX.replace("control_2", "s1"), None, "more than one value .* its own SampleID"),
        (NPX.replace("2.5", "high"), None, "'high' on line 2"),
        (NPX.replace("NPX", "Ct"), None, "has no column NPX"),
        (EXPLORE_HT, "detected", "has no part 'detected'"),
        (ADAT[: ADAT.index("^TABLE")], None, "cut short"),
        (ADAT[:-12], None, "Line 18 .* cut short"),
        (ADAT.replace("s2|Sample|t2", "s1|Sample|t1"), None, "SampleId repeats 's1'"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_refusal_names_its_cause(write, text, part, message):
    with pytest.raises(ValueError, match=message):
        jsig.read(write("x.txt", text), part=part)
