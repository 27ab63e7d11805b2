"""The formats that have a specification, on small files written here."""

import csv
import datetime
import io
import re
import zipfile

import h5py
import numpy as np
import openpyxl
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

import jsig
from jsig.io.formats import excel

GCT = "#1.2\n2|4\nName|Description|a|b|c|d\ng|one|1|2|3|4\nh||5|6||8\n"


def labels_of(write, cls, **options):
    return jsig.read(write("x.gct", GCT), write("y.cls", cls), **options)[1].tolist()


@pytest.mark.parametrize(
    "codes", ["0 0 1 1", "1 1 2 2", "tumour tumour normal normal", "Tumour tumour\nNORMAL normal"]
)
def test_cls_codes_that_can_mean_one_thing(write, codes):
    assert labels_of(write, f"4 2 1\n# tumour normal\n{codes}\n") == 2 * ["tumour"] + 2 * ["normal"]


def test_cls_codes_that_can_mean_two_need_a_choice(write):
    cls = "4 2 1\n# tumour normal\n1 1 0 0\n"
    with pytest.raises(ValueError, match=r"ambiguous.*codes='index' or codes='appearance'"):
        labels_of(write, cls)
    assert labels_of(write, cls, codes="index")[0] == "normal"
    assert labels_of(write, cls, codes="appearance")[0] == "tumour"


def test_cls_codes_that_are_also_its_names(write):
    assert labels_of(write, "4 2 1\n# 1 0\n1 1 0 0\n") == ["1", "1", "0", "0"]
    assert labels_of(write, "4 2 1\n# 10 20\n20 20 10 10\n") == ["20", "20", "10", "10"]
    with pytest.raises(ValueError, match=r"ambiguous\. They are also its class names"):
        labels_of(write, "4 2 1\n# 1 0\n0 0 1 1\n")
    assert labels_of(write, "4 2 1\n# 1 0\n0 0 1 1\n", codes="index") == ["1", "1", "0", "0"]


@pytest.mark.parametrize(
    ("cls", "message"),
    [
        ("5 2 1\n# a b\n0 0 1 1\n", "declares 5 samples but has 4"),
        ("4 3 1\n# a b\n0 0 1 1\n", "declares 3 class names but has 2"),
        ("4 2 1\n# a b\n0 1 2 2\n", "names 2 classes"),
        ("3 2 1\n# a b\n0 0 1\n", "3 labels, but the matrix 4 samples"),
        ("#numeric\n#dose\n1 2 3 4\n", "continuous"),
        ("a b\n", "not a CLS file"),
    ],
)
def test_cls_is_checked_against_the_data(write, cls, message):
    with pytest.raises(ValueError, match=message):
        labels_of(write, cls)


def test_gct_1_3_has_labels_and_a_mark_for_missing(write):
    gct = "#1.3\n2|2|1|1\nid|entrez|a|b\ndose|-666|1|2\ng|7|1.5|-666\nh|8|3|4\n"
    with pytest.warns(UserWarning, match="Took -666 for a missing value in 1 cells"):
        x, y = jsig.read(write("x.gct", gct), label="dose")
    assert_array_equal(x, [[1.5, 3], [np.nan, 4]])
    assert y.to_dict() == {"a": "1", "b": "2"}


SERIES = """!Series_title|"A 5" stray quote"
!Sample_title|"first "one"|"second"
!Sample_geo_accession|"GSM1"|"GSM2"
!Sample_characteristics_ch1|"stage: II"|"grade: 3"
!Sample_characteristics_ch1|"grade: 2"|""
!series_matrix_table_begin
"ID_REF"|"GSM2"|"GSM1"
"g"|1|2
"h"|null|4
!series_matrix_table_end
"""


def test_geo_characteristics_are_read_by_their_own_keys(write):
    path = write("series.txt", SERIES)
    x, y = jsig.read(path, label="grade")
    assert y.to_dict() == {"GSM1": "2", "GSM2": "3"}
    assert_array_equal(x.loc[["GSM1", "GSM2"]], [[2, 4], [1, np.nan]])
    sheet = jsig.read_samples(path)
    assert sheet["stage"].isna().tolist() == [False, True]
    assert sheet["title"].tolist() == ['first "one', "second"]
    with pytest.raises(ValueError, match="The choices: 'stage', 'grade', 'title'"):
        jsig.read(path, label="status")


def test_a_stray_quote_in_geo_s_table_header(write):
    x, _ = jsig.read(write("series.txt", SERIES.replace('"ID_REF"|"GSM2"', '"ID_REF"|"GSM2')))
    assert x.index.tolist() == ["GSM2", "GSM1"]


DATASET = """^DATASET = GDS1
^SUBSET = GDS1_1
!subset_description = normal
!subset_sample_id = GSM1,GSM2
!subset_type = label
!dataset_table_begin
ID_REF|IDENTIFIER|GSM1|GSM2
g|TP53|1.5|2
!dataset_table_end
"""
RES = "Description|Accession|a||b|\n|first||second\n2\none|g|1|P|2|A\n|h|3|M|4|P"


def test_res_skips_the_calls(write):
    assert jsig.read(write("x.res", RES))[0].to_dict("list") == {"g": [1, 2], "h": [3, 4]}


ARFF = """% a comment
@RELATION r
@attribute 'gene one' REAL
@attribute g2 numeric
@attribute sex {f,m}
@attribute outcome {'no, never', yes}
@data
1.5, ?, m, 'no, never'
{1 3, 3 yes}
"""


def test_arff_dense_and_sparse_rows(write):
    x, y = jsig.read(write("x.arff", ARFF))
    assert x.columns.tolist() == ["gene one", "g2"] and y.tolist() == ["no, never", "yes"]
    assert_array_equal(x, [[1.5, np.nan], [0, 3]])
    assert jsig.read(write("x.arff", ARFF), label="sex")[1].tolist() == ["m", "f"]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("s.txt", SERIES.replace('"g"|1|2\n"h"|null|4\n', ""), "has no values"),
        ("s.txt", SERIES.removesuffix("!series_matrix_table_end\n"), "is truncated"),
        ("s.txt", SERIES[:80], "is truncated"),
        ("s.soft", "^DATASET = GDS1\n!dataset_table_begin\nID_REF|GSM1\ng|1\n", "is truncated"),
        ("s.soft", "^SERIES = GSE1\n", "download its series matrix"),
        ("x.gct", GCT.replace("2|4", "3|4"), "declares 3 features but has 2"),
        ("x.gct", GCT.replace("2|4", "2|5"), "declares 5 samples but has 4"),
        ("x.gct", GCT.replace("2|4", "2000000|4"), "past the limit"),
        ("x.gct", "", "not GCT"),
        ("x.res", RES.rpartition("\n")[0], "declares 2 features but has 1"),
        ("x.res", "", "not a RES file"),
        ("x.arff", ARFF + "1,2\n", "Line 10 .* has 2 cells"),
        ("x.arff", ARFF + "{9 1}\n", "Line 10 .* 'index value' pairs"),
        ("x.arff", ARFF.partition("@data")[0], "no line @data"),
        ("x.cls", "2 2 1\n# a b\n0 1\n", "labels alone"),
        ("x.h5ad", "text", "not an AnnData file"),
        ("x.xlsx", "text", "not an .xlsx workbook"),
    ],
)
def test_an_empty_or_cut_file_is_refused(write, name, content, message):
    with pytest.raises(ValueError, match=message):
        jsig.read(write(name, content))


def test_maxquant_drops_decoys_and_takes_zero_for_missing(write):
    path = write(
        "proteinGroups.txt",
        "Protein IDs|Majority protein IDs|Intensity|Intensity a|Intensity b|iBAQ peptides|iBAQ a|"
        "iBAQ b|Reverse|Potential contaminant\n"
        "P1|P1|5|5|0|9|1|2||\nREV_|REV_|3|1|2|9|1|1|+|\nCON_|CON_|3|1|2|9|1|1||+\n",
    )
    with pytest.warns(UserWarning, match="Dropped 1 decoy, 1 contaminant. Took 1 zero"):
        assert_array_equal(jsig.read(path)[0].loc[["a", "b"], ["P1"]], [[5], [np.nan]])
    with pytest.warns(UserWarning, match="Read MaxQuant's iBAQ"):
        assert jsig.read(path, part="ibaq")[0].to_dict() == {"P1": {"a": 1, "b": 2}}
    with pytest.raises(ValueError, match="The choices: 'Intensity', 'iBAQ'"):
        jsig.read(path, part="LFQ intensity")


@pytest.fixture
def workbook(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Notes on the study"])
    sheets = {
        "Samples": [["sample", "label"], [1002, "b"], [1001.0, "a"]],
        "Values": [
            [],
            [None, "gene", 1001, 1002],
            [None, "g", 0.1, "2.5"],
            [None, datetime.datetime(2020, 3, 1), 3, None],
        ],
    }
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(tmp_path / "study.xlsx")
    return tmp_path / "study.xlsx"


def test_one_workbook_holds_matrix_and_sheet(workbook):
    with pytest.warns(UserWarning, match="look like dates: '2020-03-01'"):
        x, y = jsig.read(workbook, workbook)
    assert_array_equal(x, [[0.1, 3], [2.5, np.nan]])
    assert y.to_dict() == {"1001": "a", "1002": "b"}


def test_a_workbook_s_refusals(workbook, monkeypatch):
    with pytest.raises(ValueError, match="The choices: 'Sheet', 'Samples', 'Values'"):
        jsig.read(workbook, part="Data")
    monkeypatch.setattr(excel, "MOST_BYTES", 1000)
    with pytest.raises(ValueError, match="unpacks to more than the limit"):
        jsig.read(workbook)


def test_h5ad_sparse_layers_and_missing_labels(tmp_path):
    counts, path = np.array([[0, 2, 0], [3, 0, 4]]), tmp_path / "x.h5ad"
    with h5py.File(path, "w") as file:
        file["X"] = counts / 2
        layer, packed = file.create_group("layers/counts"), sparse.csc_array(counts)
        layer.attrs.update({"encoding-type": "csc_matrix", "shape": counts.shape})
        layer.update(data=packed.data, indices=packed.indices, indptr=packed.indptr)
        file.update({"obs/id/values": ["a", "b"], "obs/id/mask": [False, False]})
        file.update({"obs/kind/codes": [-1, 0], "obs/kind/categories": ["T"]})
        file["var/id"] = ["f", "g", "h"]
        file["obs"].attrs.update({"_index": "id", "column-order": ["kind"]})
        file["var"].attrs.update({"_index": "id", "column-order": []})
    assert_array_equal(jsig.read(path)[0], counts / 2)
    with pytest.warns(UserWarning, match="no label: 'a'"):
        x, y = jsig.read(path, label="kind", part="counts")
    assert x.loc["b"].to_dict() == {"f": 3, "g": 0, "h": 4} and y.tolist() == ["T"]
    with pytest.raises(ValueError, match="The choices: 'X', 'counts'"):
        jsig.read(path, part="raw")


def workbook_with(path, formula):
    """With this XML for the cell C2, as programs other than openpyxl write it."""
    book, draft = openpyxl.Workbook(), io.BytesIO()
    for row in [["gene", "a", "b"], ["g", 1.5, "=B2*2"], ["h", 0, 4]]:
        book.active.append(row)
    book.save(draft)
    with zipfile.ZipFile(draft) as old, zipfile.ZipFile(path, "w") as new:
        for name in old.namelist():
            new.writestr(name, re.sub('<c r="C2".*?</c>', formula, old.read(name).decode()))
    return path


@pytest.mark.parametrize("saved", ["", "<v/>", "<v>0</v>"])
def test_a_formula_that_was_never_calculated_is_named(tmp_path, saved):
    with pytest.raises(ValueError, match="no saved value in 'C2'"):
        jsig.read(workbook_with(tmp_path / "x.xlsx", f'<c r="C2"><f>B2*2</f>{saved}</c>'))


@pytest.mark.parametrize(
    ("cell", "expected"),
    [('<c r="C2"><f>B2*2</f><v>3</v></c>', 3), ('<c r="C2" t="str"><f>""</f><v/></c>', np.nan)],
)
def test_a_formula_gives_its_saved_value(tmp_path, cell, expected):
    x, _ = jsig.read(workbook_with(tmp_path / "x.xlsx", cell))
    assert_array_equal(x, [[1.5, 0], [expected, 4]])


def test_arff_comments_weights_and_a_class_called_na(write):
    head = "@attribute 'a %' real % one\n@attribute class {x,NA,'5%'} % two\n@data % three\n"
    path = write("x.arff", head + "1,x % note\n2,NA\n3,'5%',{5}\n{0 4, 1 NA}, {2} % note\n")
    with pytest.warns(UserWarning, match="gives 2 rows a weight"):
        x, y = jsig.read(path)
    assert x["a %"].tolist() == [1, 2, 3, 4] and y.tolist() == ["x", "NA", "5%", "NA"]


def test_arff_with_a_numeric_class(write):
    arff = (
        "@attribute g real\n@attribute sex {m,f}\n@attribute class numeric\n@data\n7,m,0\n8,f,1\n"
    )
    x, y = jsig.read(write("x.arff", arff))
    assert x.columns.tolist() == ["g"] and y.tolist() == ["0", "1"]
    with pytest.warns(UserWarning, match="Took 'sex' .* its last attribute is 'dose'"):
        jsig.read(write("x.arff", arff.replace("class", "dose")))


def test_geo_with_what_its_authors_pasted(tmp_path):
    pasted = SERIES.replace("stage: II", "stage: II\r").replace("stray", "\N{MICRO SIGN}g\rof")
    (path := tmp_path / "series.txt").write_bytes(pasted.replace("|", "\t").encode("latin-1"))
    assert jsig.read(path, label="grade")[1].to_dict() == {"GSM1": "2", "GSM2": "3"}
    assert jsig.read_samples(path).loc["GSM1", "stage"] == "II"


def test_a_tab_in_a_cell_of_geo_shifts_no_label(write):
    path = write("series.txt", SERIES.replace("stage: II", "stage:|II"))
    assert jsig.read(path, label="grade")[1].to_dict() == {"GSM1": "2", "GSM2": "3"}
    with pytest.raises(ValueError, match="more cells than samples"):
        jsig.read(write("series.txt", SERIES.replace('"stage: II"', '"stage"|"II"')))


def test_gct_marks_a_missing_value_as_its_tools_do(write):
    x, _ = jsig.read(write("x.gct", GCT.replace("|2|3|", "|#NA|na|")))
    assert_array_equal(x["g"], [1, np.nan, np.nan, 4])


@pytest.mark.parametrize(
    ("separator", "quoting"),
    [("\t", csv.QUOTE_ALL), (",", csv.QUOTE_MINIMAL), (";", csv.QUOTE_ALL)],
)
@pytest.mark.parametrize(
    ("name", "text"),
    [("x.gct", GCT), ("x.res", RES), ("x.soft", DATASET), ("x.txt", re.sub('"', "", SERIES))],
    ids=["GCT", "RES", "GDS", "series"],
)
def test_a_format_after_a_spreadsheet_has_padded_and_saved_it(
    write, name, text, separator, quoting
):
    label = {"x.txt": "grade", "x.soft": "label"}.get(name)
    expected, labels = jsig.read(path := write(name, text), label=label)
    with path.open("w", newline="") as file:
        rows = ((line.split("|") + [""] * 6)[:7] for line in [*text.splitlines(), ""])
        csv.writer(file, delimiter=separator, quoting=quoting).writerows(rows)
    x, y = jsig.read(path, label=label)
    assert x.equals(expected) and (label is None or y.equals(labels))
