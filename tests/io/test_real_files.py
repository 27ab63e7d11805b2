"""Every file in the shared folder of formats: its shape, a value and its labels."""

# ruff: noqa: E501
import numpy as np
import pandas as pd
import pytest

import jsig

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

# The label's column, the shape, one cell, and the size of one class.
MATRICES = {
    "geo/GSE19161_series_matrix.txt.gz": ("event indicator", (61, 658), ("GSM475065", "121_at", 10.03559303), ("event", 32)),
    "geo/GSE51280_series_matrix.txt.gz": ("clinicalbenefit", (24, 123), ("GSM1241792", "21", -9.609289568), ("1", 12)),
    "geo/GSE285754_series_matrix.txt.gz": (None, (18, 757), ("GSM8708195", "2", 29.42), None),
    "geo/GDS507.soft.gz": ("disease state", (17, 22645), ("GSM11832", "200000_s_at", 5298.2), ("RCC", 9)),
    "geo/GDS100.soft.txt.gz": ("protocol", (8, 5764), ("GSM548", "5775", -0.098), ("not irradiated", 3)),
    "gct/all_aml_train.gct": (None, (38, 7129), ("ALL_23953_B-cell", "AFFX-BioB-5_at", -135), None),
    "gct/test_p100.gct": (None, (96, 96), ("PM7-27493-001A01-3", "10011_DYRK_Y321_IYQY[+80]IQSR", 0.918157217), None),
    "gct/mini_gctoo_for_testing.gct": ("distil_nsample", (6, 6), (1, 1, 4.5), ("3", 2)),
    "res/all_aml_test.res.gz": (None, (35, 7129), ("ALL 4466 Norel", "AB002559_at", 1080), None),
    "res/smaller.res": (None, (35, 11), ("ALL 4466 Norel", "AB002559_at", 1080), None),
    "arff/Colon.arff": (None, (62, 2000), ("2", "R39465#2", 4883.4487), ("Tumor", 40)),
    "arff/CNS.arff.gz": (None, (60, 7129), ("2", "AFFX-BioB-M_at", -113), ("1", 21)),
    "maxquant/wrProteo_proteinGroups.txt.gz": (None, (27, 1115 - 11 - 10), ("12500amol_1", "A5Z2X5", 13233000), None),
    "maxquant/proDA_proteinGroups.txt": (None, (36, 122), ("CG1407.01", 0, np.nan), None),
    # Of its 90 lines, four are what a spreadsheet spilt from two long cells.
    "maxquant/ProtE_proteinGroups.txt": (None, (8, 86), ("Sample1", "Q10567", 491030), None),
    "h5ad/10x_pbmc68k_reduced.h5ad": ("bulk_labels", (700, 765), ("AAAGCCTGGCTAAC-1", "HES4", -0.326), ("Dendritic", 240)),
    "h5ad/krumsiek11.h5ad": ("cell_type", (640, 11), ("0", "Gata2", 0.8032), ("progenitor", 320)),
    "excel/khan-missing.xlsx": (None, (63, 198), ("sample2", "GENE3", 0.412771683), ("EWS", 23)),
    "excel/khanbatch.xlsx": ("label", (63, 197), ("sample63", "GENE197", -1.956869989), ("BL", 8)),
    "excel/khan_test.xlsx": ("label", (20, 2308), ("Test4", "GENE3", -0.2087477), ("BL", 3)),
}  # fmt: skip
LABELS = {
    "cls/all_aml_train.cls": {"ALL": 27, "AML": 11},
    "cls/all_aml_test.cls": {"ALL": 21, "AML": 14},
    "cls/Leukemia.cls": {"ALL": 24, "AML": 24},
    "cls/C1OE.cls": {"C1OE": 3, "Vector": 3},
    "cls/Pred_2_BRCA_HUGO_symbols.preprocessed.cls": {"matched_normal": 20, "primary_tumor": 20},
    "cls/cluster2.for.SubMap.GSE17536.cls": {"1": 21, "2": 45, "3": 49, "4": 44},
    "cls/surv.cls": {"clsA": 50, "clsB": 50},
}
EMPTY, AMBIGUOUS = "geo/GSE99709_series_matrix.txt.gz", "cls/proteome-unimodal-pam50.cls"


@pytest.fixture
def formats(shared_data):
    return shared_data / "formats"


def test_no_file_is_overlooked(formats):
    """Of the formats that this file is about."""
    listed = {*MATRICES, *LABELS, EMPTY, AMBIGUOUS}
    paths = (path for name in listed for path in (formats / name).parent.iterdir())
    assert {path.relative_to(formats).as_posix() for path in paths} == listed


@pytest.mark.parametrize("name", MATRICES)
def test_a_matrix_reads(formats, name):
    label, shape, (sample, feature, value), class_size = MATRICES[name]
    x, y = jsig.read(formats / name, label=label)
    row = x.loc[sample] if isinstance(sample, str) else x.iloc[sample]
    cell = row.loc[feature] if isinstance(feature, str) else row.iloc[feature]
    assert x.shape == shape and cell == pytest.approx(value, nan_ok=True)
    assert y is None if class_size is None else (y == class_size[0]).sum() == class_size[1]


@pytest.mark.parametrize("name", LABELS)
def test_labels_read(formats, name):
    assert jsig.read_samples(formats / name)["label"].value_counts().to_dict() == LABELS[name]


@pytest.mark.parametrize(
    ("name", "layout", "columns"),
    [
        ("geo/GSE19161_series_matrix.txt.gz", {"comment": "!"}, "^GSM"),
        ("geo/GSE51280_series_matrix.txt.gz", {"comment": "!"}, "^GSM"),
        ("geo/GSE285754_series_matrix.txt.gz", {"comment": "!"}, "^GSM"),
        ("gct/all_aml_train.gct", {"skiprows": 2}, "^A[LM]L"),
        ("res/all_aml_test.res.gz", {"skiprows": [1, 2], "index_col": False}, "^A[LM]L"),
    ],
)
def test_every_value_is_what_pandas_finds(formats, name, layout, columns):
    expected = pd.read_csv(formats / name, sep="\t", **layout).filter(regex=columns)
    np.testing.assert_allclose(jsig.read(formats / name)[0].T, expected, rtol=1e-12)


def test_a_gct_takes_its_labels_from_a_cls(formats):
    _, y = jsig.read(formats / "gct/all_aml_train.gct", formats / "cls/all_aml_train.cls")
    assert (y == y.index.str[:3]).all()


def test_an_empty_series_still_gives_its_samples(formats):
    with pytest.raises(ValueError, match=r"has no values.*supplementary"):
        jsig.read(formats / EMPTY)
    assert len(jsig.read_samples(formats / EMPTY)) == 12


def test_ambiguous_codes_need_a_choice(formats):
    with pytest.raises(ValueError, match="ambiguous"):
        jsig.read_samples(formats / AMBIGUOUS)
    labels = jsig.read_samples(formats / AMBIGUOUS, codes="index")["label"]
    assert labels.tolist()[:3] == ["Her2", "Basal", "LumB"]


def test_other_parts_of_a_file(formats):
    raw, _ = jsig.read(formats / "h5ad/10x_pbmc68k_reduced.h5ad", part="raw")
    assert raw.shape == (700, 765) and raw.min(axis=None) == 0
    test, y = jsig.read(formats / "excel/khanbatch.xlsx", part="Khan Test Data")
    assert test.shape == (25, 2308) and y.isna().sum() == 5
    _, batch = jsig.read(formats / "excel/khanbatch.xlsx", label="batch")
    assert set(batch) == {"batch1", "batch2"}
