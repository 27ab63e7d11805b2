"""The tables of proteomics and metabolomics software: made up, and real against pandas."""

# ruff: noqa: E501
import csv
import gzip
import zipfile

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import jsig

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
NAN = np.nan

FRAGPIPE = """Protein|Protein ID|Entry Name|Combined Spectral Count|s1 Spectral Count|s2 Spectral Count|s1 Intensity|s2 Intensity|s1 MaxLFQ Intensity|s2 MaxLFQ Intensity
contam_T|T|T|2|1|1|9|9|9|9
A|P1|E1|3|3|0|1.5|2.5|3.5|0
B|P2|E2|3|1|2|5.5|6.5|7.5|8.5
"""
PROGENESIS = """|||Normalised abundance||Raw abundance||
|||sick|well|sick|well|Tags
Compound|m/z|Anova (p)|s1|s2|s1|s2|checked
A|100.5|0.1|3.5|NA|1.5|2.5|x
B|200.5|0.2|7.5|8.5|5.5|6.5|
"""
MS_DIAL = """||||Class|sick|well|NA|NA
||||File type|Sample|Sample|NA|NA
||||Batch ID|1|1|Average|Stdev
Alignment ID|Average Rt(min)|Average Mz|S/N average|MS/MS spectrum|s1|s2|sick|sick
0|1.5|100.5|9|50:1 60:2|3.5|null|3.5|0
1|2.25|200.5|9|null|7.5|8.5|7.5|0
"""
# Each holds [[3.5, 7.5], [NAN, 8.5]]. Then the features, and a column on the samples.
TABLES = {
    "FragPipe": (FRAGPIPE, ["A", "B"], None),
    "FragPipe's TMT": ("Index|NumberPSM|Gene|MaxPepProb|ReferenceIntensity|s1|s2|RefInt_a\nA|2|G|1|9|3.5|NA|9\ncontam_T|2|G|1|9|1|1|9\nB|2|H|1|9|7.5|8.5|9\n", ["A", "B"], None),
    "Proteome Discoverer": ("Accession|Contaminant|# PSMs|Abundance Ratio: (a) / (b)|Abundances (Grouped): a|Abundance: s1|Abundance: s2|Abundances Count: s1\nA|False|3|1|1|3.5||1\nT|TRUE|3|1|1|1|1|1\nB|False|3|1|1|7.5|8.5|1\n", ["A", "B"], None),
    "MZmine": ("id|mz|area|rt|datafile:s1.mzML:rt|datafile:s1.mzML:area|datafile:s2.mzML:area|datafile:s2.mzML:height\n1|100.5|9|1.5|1.4|3.5||\n2|200.5|9|2.25|2.2|7.5|8.5|1\n", ["100.5000@1.50", "200.5000@2.25"], None),
    "MS-DIAL": (MS_DIAL, ["100.5000@1.50", "200.5000@2.25"], "Class"),
    "Progenesis": (PROGENESIS, ["A", "B"], "Condition"),
    "Spectronaut": ("R.Condition|R.FileName|PG.ProteinGroups|PG.Quantity|EG.Qvalue|EG.IsDecoy|FG.Charge\nsick|s1|A|3.5|0.001|False|2\nsick|s1|A|3.5|0.001|False|3\nsick|s1|B|7.5|0.001|False|2\nwell|s2|A|1.5|0.2|False|2\nwell|s2|D|1.5|0.001|True|2\nwell|s2|B|8.5|0.001|False|2\n", ["A", "B"], "R.Condition"),
    "DIA-NN": ("Run|Protein.Group|PG.MaxLFQ|Decoy|PG.Q.Value|Global.Q.Value\ns1|A|3.5|0|0.04|0\ns1|B|7.5|0|0|0\ns2|A|1.5|0|0.4|0\ns2|C|1.5|0|0|0.3\ns2|D|1.5|1|0|0\ns2|B|8.5|0|0|0\n", ["A", "B"], None),
    "DIA-NN, by file": ("File.Name|Protein.Group|PG.Quantity|CScore\nD:\\s1.mzML.dia|A|3.5|1\nD:\\s1.mzML.dia|B|7.5|1\nD:\\s2.mzML.dia|B|8.5|1\n", ["A", "B"], None),
    "FragPipe's ions": ("Peptide Sequence|Modified Sequence|Charge|Protein|Protein ID|Entry Name|s1 Intensity|s2 Intensity\nAK|AK|1|P|P|E|3.5|0\nAK|AK|2|P|P|E|7.5|8.5\n", ["AK 1", "AK 2"], None),
    "FragPipe's TMT, with remarks": ("Index|ReferenceIntensity|s1|s2|kind\nA|9|3.5|NA|kinase\nB|9|7.5|8.5|other\n", ["A", "B"], None),
    "Proteome Discoverer's peptides": ("Sequence|Modifications|Master Protein Accessions|Abundance: s1|Abundance: s2\nMK||P|3.5|\nMK|1xOxidation [M1]|P|7.5|8.5\n", ["MK", "MK 1xOxidation [M1]"], None),
    "Olink, long": ("SampleID|SampleType|OlinkID|NPX\ns1|SAMPLE|A|3.5\ns1|SAMPLE|B|7.5\nc|SAMPLE_CONTROL_1|A|1.5\nd|CALIBRATOR|A|1.5\ns2|SAMPLE|A|No Data\ns2|SAMPLE|B|8.5\n", ["A", "B"], None),
    "Olink, wide": ("Study|version 1|||\nNPX data||||\nPanel|P|P|P|P\nAssay|IL6|TNF|Plate ID|Inc Ctrl 1\nUniprot ID|U|V||\nOlinkID|A|B||\n||||\ns1|3.5|7.5|sick|0.1\nCONTROL_SAMPLE_AS 1|1|1|sick|0.1\ns2|No Data|8.5|well|0.1\n||||\nLOD|0.5|0.5||\nMissing Data freq.|0%|3%||\n", ["A", "B"], "PlateID"),
}  # fmt: skip


def as_in_germany(text):
    rows = (line.split("|") for line in text.splitlines())
    cells = ([c.replace(".", ",") if c[:1].isdigit() else c for c in row] for row in rows)
    return "\ufeff" + "".join(";".join(row) + "\r\n" for row in cells)


@pytest.mark.parametrize(
    "saved", [str, as_in_germany, lambda text: f"Supplementary table 1\n\n{text}"]
)
@pytest.mark.parametrize("tool", TABLES)
def test_a_tool_s_table(write, tool, saved):
    text, features, label = TABLES[tool]
    x, y = jsig.read(write("x.txt", saved(text)), label=label)
    assert x.index.tolist() == ["s1", "s2"] and x.columns.tolist() == features
    assert_array_equal(x, [[3.5, 7.5], [NAN, 8.5]])
    assert y is None if label is None else y.tolist() == ["sick", "well"]


def test_another_quantity(write):
    assert_array_equal(
        jsig.read(write("x.tsv", FRAGPIPE), part="spectral count")[0], [[3, 1], [0, 2]]
    )
    sheet = pd.DataFrame({"label": ["a", "b"]}, ["s1 Intensity", "s2 Intensity"])
    assert_array_equal(jsig.read(write("x.tsv", FRAGPIPE), sheet)[0], [[1.5, 5.5], [2.5, 6.5]])
    raw, _ = jsig.read(write("x.tsv", PROGENESIS), part="Raw abundance")
    assert_array_equal(raw, [[1.5, 5.5], [2.5, 6.5]])


@pytest.mark.parametrize(
    "ids", [["F1 126", "F1 127N"], ["f1_126", "f1_127n"], ["F1: 126, Sample", "F1: 127N, Sample"]]
)
def test_a_sheet_names_the_channels_of_proteome_discoverer(write, ids):
    text = "Accession|Abundance: F1: 126, Sample|Abundance: F1: 127N, Sample\nA|1.5|2.5\n"
    x, _ = jsig.read(write("x.txt", text), pd.DataFrame({"label": ["b", "a"]}, ids[::-1]))
    assert x["A"].to_dict() == dict(zip(ids, [1.5, 2.5], strict=True))


def diann(rows):
    limits = ["Q.Value", "Global.Q.Value", "Global.PG.Q.Value", "Lib.Q.Value", "Lib.PG.Q.Value"]
    rows = rows[(rows[limits] <= 0.01).all(axis=1) & (rows["PG.Q.Value"] <= 0.05)]
    return rows[rows["PG.MaxLFQ"] > 0].pivot_table("PG.MaxLFQ", "Run", "Protein.Group")


def olink(path):
    with zipfile.ZipFile(path) as archive:
        rows = pd.read_csv(archive.open(f"{path.stem}.csv"), sep=";")
    return rows[~rows["SampleID"].str.startswith("CONTROL")].pivot_table(
        "NPX", "SampleID", "OlinkID"
    )


def olink_wide(path):
    table = pd.read_excel(path, header=5, index_col=0).filter(regex="^OID")
    return table[table.index.astype(str).str.fullmatch(r"[AB]\d+")].astype(float)


def by_heading(table, form):
    table = table.filter(regex=form)
    return table.set_axis(table.columns.str.extract(form)[0], axis=1).T


def mzmine(path):
    table = pd.read_csv(path)
    table.index = [
        f"{mz:.4f}@{time:.2f}" for mz, time in table[["row m/z", "row retention time"]].to_numpy()
    ]
    return by_heading(table, r"(.+)\.mzML Peak area")


REAL = {
    "diann/DIANN_1.9_beta_sample_report.tsv.gz": lambda path: diann(pd.read_table(path)),
    "diann/entrapment_test_subset.parquet": lambda path: diann(pd.read_parquet(path)),
    "fragpipe/tinyFragpipe1.tsv.gz": lambda path: by_heading(pd.read_table(path, index_col=0).query("not Protein.str.startswith('contam_')"), "(.+) Intensity").replace(0, NAN),
    "mzmine/FeatureMatrix.csv": mzmine,
    "olink/Example_NPX_Data_3K.zip": olink,
    "olink/npx_data_ext_v2.zip": olink,
    "olink/npx_data_ext.parquet": lambda path: pd.read_parquet(path).pivot_table("NPX", "SampleID", "OlinkID"),
    "olink/npx_data1.xlsx": olink_wide,
    "proteome-discoverer/pxd001819_PD24_Proteins.txt.gz": lambda path: by_heading(pd.read_table(path, index_col="Accession").query("not Contaminant"), r"^Abundance (F\d+)"),
    "spectronaut/results_non_european_comma.tsv.gz": lambda path: pd.read_table(path).pivot_table("PG.Quantity", "R.FileName", "PG.ProteinGroups"),
}  # fmt: skip


@pytest.mark.parametrize("name", REAL)
def test_a_real_file_gives_what_pandas_finds(shared_data, tmp_path, name):
    path = shared_data / "formats" / name
    expected, copies = REAL[name](path), [path]
    if name.endswith(".gz"):
        with (
            gzip.open(path, "rt") as old,
            open(tmp_path / "x.csv", "w", encoding="utf-8-sig") as new,
        ):
            csv.writer(new).writerows(csv.reader(old, delimiter="\t"))
        copies.append(tmp_path / "x.csv")
    for x, _ in map(jsig.read, copies):
        assert x.shape == expected.shape
        assert_allclose(x, expected.loc[x.index, x.columns], rtol=1e-6)


def test_the_real_sheet_of_mzmine(shared_data):
    folder = shared_data / "formats" / "mzmine"
    _, y = jsig.read(folder / "FeatureMatrix.csv", folder / "MetaData.txt", "Sample")
    assert len(y) == 12 and all(f"_{label}_" in name for name, label in y.items())


@pytest.mark.parametrize(
    ("text", "sheet"),
    [
        ("Protein|Protein ID|Entry Name|Total Intensity|s1|s2\nA|P|E|9|1.5|2.5\n", True),
        ("Accession|s1|s2|Abundances (Grouped): a|Abundances (Grouped): b\nA|1.5|2.5|9|9\n", True),
        ("Index|ReferenceIntensity|s1|s2|logFC|Comment\nA|9|1.5|2.5|9|good\n", False),
        ("Protein|Protein ID|Entry Name|s1 Razor Intensity|s1 MaxLFQ Razor Intensity|s2 MaxLFQ Razor Intensity\nA|P|E|9|1.5|2.5\n", False),
    ],
)  # fmt: skip
def test_only_samples_become_samples(write, text, sheet):
    sheet = pd.DataFrame({"label": ["a", "b"]}, ["s1", "s2"]) if sheet else None
    x, _ = jsig.read(write("x.xls", text), sheet, annotations=["Comment"])
    assert x["A"].to_dict() == {"s1": 1.5, "s2": 2.5}


def test_a_column_added_to_olink_s_wide_export(write):
    text = "Panel|P|\nAssay|IL6|Treatment\nOlinkID|A|\ns1|1.5|drug\ns2|2.5|none given\n"
    assert jsig.read(write("x.txt", text), label="Treatment")[1].tolist() == ["drug", "none given"]


def test_long_copy_numbers_keep_their_zeros_and_losses(write):
    text = "Hugo_Symbol|Entrez_Gene_Id|Sample_Id|Value\nA|1|s1|0\nB|2|s1|-2\nA|1|s2|1\n"
    assert_array_equal(jsig.read(write("x.txt", text))[0], [[0, -2], [1, NAN]])


def test_another_long_table_is_refused(write):
    text = "ProteinName|Charge|Run|Intensity\nA|2|s1|1.5\nA|2|s2|2.5\nB|3|s1|3.5\nB|3|s2|4.5\n"
    with pytest.raises(ValueError, match="each 'ProteinName' in each 'Run'"):
        jsig.read(write("x.txt", text))


def test_trimmed_rows_are_filled_but_one_short_row_is_damage(write):
    top = "Protein.Group|First.Protein.Description|s1|s2\nA|a|1.5|2.5\nB|b|3.5\nC|c|4.5|5.5\n"
    with pytest.raises(ValueError, match="Line 3"):
        jsig.read(write("x.txt", top))
    with pytest.warns(UserWarning, match="3 short rows"):
        x, _ = jsig.read(write("x.txt", f"{top}D|d|6.5\nE|e|7.5\n"))
    assert_array_equal(x, [[1.5, 3.5, 4.5, 6.5, 7.5], [2.5, NAN, 5.5, NAN, NAN]])


def test_a_tool_s_table_that_is_cut_short_is_not_taken_for_trimmed(write):
    with pytest.raises(ValueError, match="cut short"):
        jsig.read(write("x.txt", FRAGPIPE[:-10]))


def test_olink_s_controls_stay_controls_in_a_sheet_that_says_nothing_of_them(write):
    twice = "CONTROL_SAMPLE_AS 1|A|1.5\nCONTROL_SAMPLE_AS 1|A|1.25\n"
    path = write("x.txt", f"SampleID|OlinkID|NPX\ns1|A|3.5\ns2|A|7.5\n{twice}")
    sheet = write("sheet.txt", "SampleID|label\ns1|sick\ns2|well\nCONTROL_SAMPLE_AS 1|\n")
    assert jsig.read(path, sheet)[0]["A"].to_dict() == {"s1": 3.5, "s2": 7.5}
