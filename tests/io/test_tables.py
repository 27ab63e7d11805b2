"""Plain matrices and sample sheets, as people save them."""

import gzip
import unicodedata

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import jsig
from jsig.io import numbers, text
from jsig.io.expression import read_with_sheet
from jsig.results.annotation import carried_by, unpack

MATRIX = "gene|s2|s10|s1\nTP53|1234.5|2|-3.25\nNA|4|NA|6\n001|7|8.5|0.001\n"
SHEET = "sample|label|patient\ns1|normal|01\ns2|tumour|1\ns10|tumour|NA\n"
VALUES = [[1234.5, 4, 7], [2, np.nan, 8.5], [-3.25, 6, 0.001]]


def assert_is_the_matrix(x):
    assert x.index.tolist() == ["s2", "s10", "s1"]
    assert x.columns.tolist() == ["TP53", "NA", "001"]
    assert_allclose(x, VALUES, rtol=1e-14)


def lines(change):
    return "".join(f"{change(line)}\n" for line in MATRIX.splitlines())


SAME = {
    "clean": MATRIX,
    "commas": MATRIX.replace("|", ","),
    "spaces": MATRIX.replace("|", "  "),
    "comma and space": MATRIX.replace("|", ", "),
    "decimal commas": MATRIX.replace("|", ";").replace(".", ","),
    "thousands points": MATRIX.replace(".", ",").replace("1234", "1.234"),
    "thousands commas": MATRIX.replace("1234", "1,234"),
    "thousands spaces": MATRIX.replace("1234", "1\u202f234"),
    "typographic minus": MATRIX.replace("-", "\N{MINUS SIGN}"),
    "exponent": MATRIX.replace("0.001", "1E-03"),
    "empty for missing": MATRIX.replace("|NA", "|"),
    "Windows": "\ufeff" + MATRIX.replace("\n", "\r\n"),
    "old Mac": MATRIX.replace("\n", "\r"),
    "title": "Study 7, batch 2\n\n" + MATRIX,
    "padded title": "Study 7|||\n|||\n" + MATRIX,
    "comments": "# made by a script\n" + MATRIX + "# end\n",
    "empty rows": MATRIX.replace("\nNA", "\n\n|||\nNA") + "|||\n",
    "row of dashes": MATRIX.replace("\n", "\n|-|-|-\n", 1),
    "full-width digits": MATRIX.replace("34.5", "\uff13\uff14\uff0e\uff15"),
    "code fence": f"```\n{MATRIX}```\n",
    "all quoted": lines(lambda line: ",".join(f'"{cell}"' for cell in line.split("|"))),
    "ids quoted": lines(lambda line: '"' + line.replace("|", '"|', 1)),
    "R's row names": MATRIX.removeprefix("gene|"),
    "no heading for the ids": MATRIX.removeprefix("gene"),
    "trailing separator": lines(lambda line: line + "|"),
    "empty margin": lines(lambda line: "|" + line),
    "ids last": lines(lambda line: "|".join([*line.split("|")[1:], line.split("|")[0]])),
    "samples in rows": "sample|TP53|NA|001\ns2|1234.5|4|7\ns10|2||8.5\ns1|-3.25|6|0.001\n",
    "sample ids last": "TP53|NA|001|Sample\n1234.5|4|7|s2\n2||8.5|s10\n-3.25|6|0.001|s1\n",
}


@pytest.mark.parametrize("form", SAME)
@pytest.mark.parametrize("with_sheet", [True, False])
def test_every_spelling_gives_the_same_matrix(write, form, with_sheet):
    x, y = jsig.read(write("x.txt", SAME[form]), write("s.tsv", SHEET) if with_sheet else None)
    assert_is_the_matrix(x)
    assert y.tolist() == ["tumour", "tumour", "normal"] if with_sheet else y is None


REFUSED = {
    "'about 2' on line 2 .*column 's10'.* is not a number": MATRIX.replace("|2|", "|about 2|"),
    "'#DIV/0!' on line 4": MATRIX.replace("8.5", "#DIV/0!"),
    "'TRUE' on line 3": MATRIX.replace("|4|", "|TRUE|"),
    "Line 4 .* has 3 cells, but the header has 4": MATRIX.removesuffix("|0.001\n"),
    "Line 3 .* has 5 cells": MATRIX.replace("|6", "|6|7"),
    "Line 2 .* has no feature id": "gene|s2|s10|s1\n|1.5|2|3\n|4.5|5|6\n",
    "'8,5' .* does not fit the decimal mark": MATRIX.replace("8.5", "8,5"),
    "'1,234' .* is ambiguous": "gene|s2|s10|s1\na|1,234|2|3\nb|4|5|6\n",
    "'1.250' .* is ambiguous": "gene|s2|s10|s1\na|1.250|2|3\nb|4|5|6\n",
    "'1.234' .* is ambiguous": "gene|s2|s10|s1\na|1.234|2|3\nb|4|5|678\n",
    "Sample ids are repeated .*'s2'": MATRIX.replace("s10", "s2"),
    "Only in the matrix: 's11'. Only in the sample sheet: 's10'": MATRIX.replace("s10", "s11"),
    "No sample id of the sheet": MATRIX.replace("s", "t"),
    "no column of feature ids": lines(lambda line: line.partition("|")[2]),
    "has no table": "",
    "Found no table": "one\ntwo\n",
}


@pytest.mark.parametrize("message", REFUSED)
def test_a_refusal_names_its_cause(write, message):
    with pytest.raises(ValueError, match=message):
        jsig.read(write("x.tsv", REFUSED[message]), write("s.tsv", SHEET))


@pytest.mark.parametrize(("decimal", "expected"), [(",", 1.234), (".", 1234)])
def test_the_decimal_mark_can_be_given(write, decimal, expected):
    x, _ = jsig.read(write("x.tsv", "gene|a|b\ng|1,234|2\n"), decimal=decimal)
    assert x.loc["a", "g"] == expected


def test_blocks_of_rows_agree_on_the_decimal_mark(write, monkeypatch):
    monkeypatch.setattr(numbers, "_CELLS_AT_ONCE", 2)
    x, _ = jsig.read(write("x.tsv", "gene|a|b\ng|1.234|2\nh|3|4\ni|5,5|6\n"))
    assert x.loc["a"].tolist() == [1234, 3, 5.5]


def test_gzip_and_bytes_that_are_not_text(tmp_path):
    path, packed = tmp_path / "x.tsv.GZ", gzip.compress(MATRIX.replace("|", "\t").encode())
    path.write_bytes(packed)
    assert_is_the_matrix(jsig.read(path)[0])
    path.write_bytes(packed[:-12])
    with pytest.raises(ValueError, match="truncated"):
        jsig.read(path)
    path.write_bytes(gzip.compress(MATRIX.encode("utf-16")))
    with pytest.raises(ValueError, match="not UTF-8"):
        jsig.read(path)


def test_stray_quotes_lose_no_row(write):
    table = 'gene|note|a|b\ng|"5 prime|1|2\nh|3 prime"|3|4\ni|x|5|6\n'
    x, _ = jsig.read(write("x.tsv", table), annotations=["note"])
    assert x.loc["b"].to_dict() == {"g": 2, "h": 4, "i": 6}


def test_a_line_break_in_the_middle_cell_of_a_row(write):
    x, _ = jsig.read(write("x.tsv", 'gene|note|a\ng|"one\ntwo"|1\nh|x|2\n'), annotations=["note"])
    assert x.loc["a"].to_dict() == {"g": 1, "h": 2}


def test_ids_stay_text_and_dates_draw_a_warning(write):
    ids = ["1-Mar", "2-Sep", "NA", "2310009E13"]
    path = write("x.csv", "gene,001,1\n" + "".join(f"{name},1,2\n" for name in ids))
    with pytest.warns(UserWarning, match="look like dates: '1-Mar', '2-Sep'"):
        x, _ = jsig.read(path)
    assert x.columns.tolist() == ids and x.index.tolist() == ["001", "1"]


def test_duplicate_genes_are_kept_apart(write):
    with pytest.warns(UserWarning, match="repeated: 'TP53'"):
        x, _ = jsig.read(write("x.tsv", "gene|a|b\nTP53|1|2\nMYC|3|4\nTP53|5|6\n"))
    assert x.loc["a"].to_dict() == {"TP53": 1, "MYC": 3, "TP53#2": 5}


def test_columns_beside_the_numbers_describe_the_features(write):
    path = write("x.tsv", "probe|symbol|entrez|a|b\np1|TP53|7157|1|2\np2|MYC|4609|3|4\n")
    more = write("features.tsv", "band|feature\n8q24|p2\n1p1|p9\n")
    with pytest.warns(UserWarning, match="1 column of text .*'symbol'"):
        x, _ = jsig.read(path, annotations=["entrez"], features=more)
    assert_array_equal(x, [[1, 3], [2, 4]])
    described = unpack(carried_by(np.log(x.iloc[:1])), x.columns)
    assert described.to_numpy().tolist() == [["TP53", "7157", ""], ["MYC", "4609", "8q24"]]


@pytest.mark.parametrize(
    ("table", "note"),
    [
        ("Hugo_Symbol|Entrez_Gene_Id|a|b\ng|7157|1.5|3\nh|4609|2|4\n", "Entrez_Gene_Id"),
        ("Geneid|Start|Length|a|b\ng|1;9|70|1.5|3\nh|5|80|2|4\n", "Start', 'Length"),
        ("gene|a|b\nbatch|1|2\ng|1.5|3\nh|2|4\n", "batch"),
        ("sample|patient|g|h\na|1|1.5|2\nb|1|3|4\n", "patient"),
    ],
)
def test_numbers_with_a_telling_name_are_no_measurements(write, table, note):
    with pytest.warns(UserWarning, match=f"Took '{note}' in .* for notes"):
        x, _ = jsig.read(write("x.tsv", table))
    assert x.to_dict("index") == {"a": {"g": 1.5, "h": 2}, "b": {"g": 3, "h": 4}}


def test_a_gene_with_the_name_of_the_label_does_not_vanish_unnoticed(write):
    sheet = write("s.tsv", SHEET.replace("label", "tp53"))
    with pytest.warns(UserWarning, match="Left 'tp53' out of the features"):
        x, y = jsig.read(write("x.tsv", MATRIX), sheet, "tp53")
    assert x.columns.tolist() == ["NA", "001"] and y["s1"] == "normal"


def test_a_row_with_no_id_is_left_out_by_its_line(write):
    with pytest.warns(UserWarning, match="Left out 1 row .* with no feature id, on line 3"):
        assert_is_the_matrix(jsig.read(write("x.tsv", MATRIX.replace("\nNA", "\n|1|2|3\nNA")))[0])


def test_measurements_are_not_taken_for_ids(write):
    with pytest.raises(ValueError, match="its first, 'a', looks like measurements"):
        jsig.read(write("x.tsv", "a|b\n1.5|2\n3.5|4\n"))
    with pytest.warns(UserWarning, match="lack its header"):
        jsig.read(write("x.tsv", "g|1.5|2.5\nh|3.5|4\n"))


def test_a_row_of_totals_is_no_feature(write):
    with pytest.warns(UserWarning, match="Left out the row 'Total'"):
        assert_is_the_matrix(jsig.read(write("x.tsv", MATRIX + "Total|1|2|3\n"))[0])


@pytest.mark.parametrize(
    "table", ["id,g,h,Class\na,1.5,2,0\nb,3,4,1\n", "gene,a,b\nClass,0,1\ng,1.5,3\nh,2,4\n"]
)
def test_a_numeric_label_in_the_matrix_is_no_feature(write, table):
    x, y = jsig.read(write("x.csv", table), label="class")
    assert x.to_dict("list") == {"g": [1.5, 3], "h": [2, 4]}
    assert y.to_dict() == {"a": "0", "b": "1"}


def test_a_label_in_both_files_is_no_feature(write):
    path = write("x.csv", "sample,label,g\ns1,0,1\ns2,1,2\ns10,1,3\n")
    x, y = jsig.read(path, write("s.tsv", SHEET))
    assert x.columns.tolist() == ["g"] and y["s1"] == "normal"


def test_rows_without_ids_are_numbered(write):
    x, y = jsig.read(write("x.csv", "g,h,label\n0.5,2,a\n1.5,4,b\n"))
    assert x.shape == (2, 2) and y.to_dict() == {"1": "a", "2": "b"}


def test_expected_features_tell_which_way_round_a_table_is(write):
    path = write("x.csv", "patient,g,h\na,1,2\n")
    assert read_with_sheet(path, expected_features=["h"])[0].columns.tolist() == ["g", "h"]


def test_samples_that_are_left_out_are_named(write):
    sheet = write("s.tsv", "sample|label\ns1|\ns2|a\n")
    with pytest.warns(UserWarning) as caught:
        x, y = jsig.read(write("x.tsv", MATRIX), sheet)
    assert x.index.tolist() == y.index.tolist() == ["s2"]
    assert [str(warning.message) for warning in caught] == [
        "Left out 1 sample that the sample sheet lacks: 's10'.",
        "Left out 1 sample with no label: 's1'.",
    ]


def test_a_sheet_keeps_text_as_typed(write):
    sheet = jsig.read_samples(
        write("s.csv", 'Title\n\nlabel,Sample ID,note\nA,NA,"x,\ny"\nB,001\n')
    )
    assert sheet.index.tolist() == ["NA", "001"]
    assert sheet["note"].tolist()[0] == "x, y" and pd.isna(sheet.loc["001", "note"])


def test_ids_match_whatever_their_case_or_accents(write):
    sheet = write("s.tsv", unicodedata.normalize("NFD", "id|label\nZoë|a\nB|b\n"))
    _, y = jsig.read(write("x.tsv", "gene|b|Zoë\ng|1|2\n"), sheet)
    assert y.to_dict() == {"B": "b", "Zoë": "a"}


@pytest.mark.parametrize(
    ("sheet", "label", "message"),
    [
        (SHEET, "status", "no column 'status'. The choices: 'label', 'patient'"),
        (SHEET.replace("s2|tumour", "s2|Tumour."), None, "differ only in .*'Tumour.', 'tumour'"),
        (SHEET + "s1|normal|3\n", None, "repeated .*'s1'"),
    ],
)
def test_a_bad_sheet_is_refused(write, sheet, label, message):
    with pytest.raises(ValueError, match=message):
        jsig.read(write("x.tsv", MATRIX), write("s.tsv", sheet), label)


def test_input_past_a_limit_is_refused_unread(tmp_path, write):
    with (tmp_path / "huge.tsv").open("wb") as file:
        file.truncate(text.MOST_CHARACTERS + 1)
    with pytest.raises(ValueError, match="past the limit of 3 GB"):
        jsig.read(tmp_path / "huge.tsv")
    wide = "gene|" + "|".join(f"s{i}" for i in range(10_001)) + "\ng" + "|1" * 10_001
    with pytest.raises(ValueError, match="10,001 samples"):
        jsig.read(write("wide.tsv", wide))


@pytest.mark.parametrize("limit", ["MOST_CHARACTERS", "MOST_LINES", "LONGEST_LINE"])
def test_a_small_file_that_unpacks_past_a_limit_is_refused(tmp_path, monkeypatch, limit):
    row = b"g" + b"\t1" * 500 + b"\n"
    (tmp_path / "x.tsv.gz").write_bytes(gzip.compress(row * 100))
    monkeypatch.setattr(text, limit, 5000 if limit == "MOST_CHARACTERS" else 70)
    with pytest.raises(ValueError, match="past the limit"):
        jsig.read(tmp_path / "x.tsv.gz")


NAMES = st.text("abXY09 _-.,;'\"é#", min_size=1, max_size=6).map(lambda name: f"n{name}n")


@settings(
    max_examples=60,
    derandomize=True,
    deadline=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
@given(
    samples=st.lists(NAMES, min_size=1, max_size=4, unique_by=str.casefold),
    features=st.lists(NAMES, min_size=1, max_size=4, unique=True),
    style=st.sampled_from([("\t", "."), (",", "."), (";", ","), ("\t", ",")]),
    seed=st.integers(0, 99),
)
def test_what_pandas_writes_reads_back(tmp_path, samples, features, style, seed):
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(len(features), len(samples))) * 10.0 ** rng.integers(-8, 8)
    table = pd.DataFrame(values, pd.Index(features, name="gene"), samples)
    table.to_csv(tmp_path / "x.txt", sep=style[0], decimal=style[1])
    x, _ = jsig.read(tmp_path / "x.txt")
    assert (x.index.tolist(), x.columns.tolist()) == (samples, features)
    assert_allclose(x, values.T, rtol=1e-9)
