"""Studies from cBioPortal and Xena, several sheets, and packed tables."""

import zipfile

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import jsig

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

PATIENTS = """#Patient|Status|Months
#Identifier|Alive, or not|Since diagnosis
#STRING|STRING|NUMBER
#1|1|1
PATIENT_ID|OS_STATUS|OS_MONTHS
p2|0:LIVING|20.5
p1|1:DECEASED|10.5
p9|0:LIVING|[Not Available]
"""
SAMPLES = "#a|b\n#a|b\n#STRING|STRING\n#1|1\nPATIENT_ID|SAMPLE_ID\np1|a\np1|b\np2|c\np9|d\np2|z\n"
MATRIX = "Hugo_Symbol|Entrez_Gene_Id|c|a|b|d|e\nTP53|7157|1.5|2.5|3.5|4.5|5.5\n"


@pytest.fixture
def study(write, tmp_path):
    write("data_clinical_patient.txt", PATIENTS)
    write("data_clinical_sample.txt", SAMPLES)
    write("data_mrna_seq_v2_rsem.txt", MATRIX)
    for other in ("cna", "mrna_median_Zscores", "mutations", "rppa"):
        write(f"data_{other}.txt", MATRIX.replace("TP53", other))
    return tmp_path


def test_a_patient_s_outcome_reaches_the_samples(study):
    sheets = [study / f"data_clinical_{own}.txt" for own in ("patient", "sample")]
    matrix = study / "data_mrna_seq_v2_rsem.txt"
    for given in [(study,), (matrix, sheets), (matrix, sheets[::-1])]:
        x, y = jsig.read(*given, time="OS_MONTHS", event="OS_STATUS")
        assert x["TP53"].to_dict() == {"c": 1.5, "a": 2.5, "b": 3.5}
        assert_array_equal(y.to_frame(), [[20.5, 0], [10.5, 1], [10.5, 1]])
    assert jsig.read(study, part="RPPA")[0].columns.tolist() == ["rppa"]
    assert jsig.read_samples(sheets[0]).index.tolist() == ["p2", "p1", "p9"]


def test_sheets_of_samples_join_each_other(write):
    first = write("a.tsv", "sample|age|site\ns1|50|x\ns2|NA|y\n")
    sheet = jsig.read_samples([first, write("b.tsv", "id|Age|site\nS2|60|z\ns3|70|z\n")])
    assert sheet["age"].to_dict() == {"s1": "50", "s2": "60", "s3": "70"}
    assert sheet.loc["s2", ["site (a.tsv)", "site (b.tsv)"]].tolist() == ["y", "z"]
    with pytest.raises(ValueError, match="Cannot join"):
        jsig.read_samples([first, write("c.tsv", "id|stage\nq|1\n")])


def test_numbered_patients_are_not_taken_for_numbered_samples(write):
    samples = write("s.tsv", "sample|subject\n1|2\n2|1\n3|2\n")
    sheet = jsig.read_samples([write("p.tsv", "patient|stage\n1|I\n2|II\n"), samples])
    assert sheet["stage"].tolist() == ["II", "I", "II"]
    with pytest.raises(ValueError, match="could be those in 'sample', 'subject'"):
        jsig.read_samples([samples, write("p.tsv", "id|stage\n1|I\n2|II\n")])


def test_xena(write):
    ids = ["TCGA-AA-0001-01", "TCGA-AA-0001-11", "TCGA-AA-0002-01", "TCGA-AA-0003-01"]
    matrix = write("HiSeqV2", f"sample|{'|'.join(ids)}\nA1BG|1|2|3|4\nA2M|5|6|7|8\n")
    assert jsig.read(matrix)[0].index.tolist() == ids
    rows = (f"{own}|{own[:12]}|1|{own[11]}\n" for own in [*ids[:3], "TCGA-AA-0004-01"])
    sheet = write("survival.txt", "sample|_PATIENT|OS|OS.time\n" + "".join(rows))
    assert jsig.read(matrix, sheet, time="OS.time", event="OS")[0]["A1BG"].tolist() == [1, 3]
    assert jsig.read(write("x.tsv", "sample|HeLa|K562\nZNF43|1|2\nAR|3|4\n"))[0]["AR"]["K562"] == 4
    assert jsig.read(write("x.tsv", "sample|ZNF43|AR\nHeLa|1|2\nK562|3|4\n"))[0]["AR"]["HeLa"] == 2


def test_parquet_and_zip(tmp_path):
    x = pd.DataFrame([[1 / 3, np.nan], [-2e-9, 4]], ["s1", 's"2'], ["g1", "g2"])
    pd.DataFrame({"sample": x.index, "label": ["a", "b"]}).to_parquet(tmp_path / "s.parquet")
    x.T.set_axis(["s1", "s2"], axis=1).to_parquet(tmp_path / "x.parquet")
    x.set_axis(["s1", "s2"]).assign(label=["a", "b"]).to_parquet(tmp_path / "rows.parquet")
    with zipfile.ZipFile(tmp_path / "x.zip", "w") as archive:
        archive.write(tmp_path / "x.parquet", "export/x.parquet")
        archive.writestr("README.txt", "words")
    for name in ("x.parquet", "rows.parquet", "x.zip"):
        assert_allclose(jsig.read(tmp_path / name)[0], x, rtol=1e-14)
    assert jsig.read_samples(tmp_path / "s.parquet")["label"].to_dict() == {"s1": "a", 's"2': "b"}
    with zipfile.ZipFile(tmp_path / "x.zip", "a") as archive:
        archive.writestr("more.csv", "a,b")
    (tmp_path / "x.parquet").write_bytes((tmp_path / "x.parquet").read_bytes()[:-9])
    for name, cause in [("x.zip", "several tables"), ("x.parquet", "damaged")]:
        with pytest.raises(ValueError, match=cause):
            jsig.read(tmp_path / name)


def test_the_real_study(shared_data):
    folder = shared_data / "formats" / "cbioportal"
    samples, patients = (
        pd.read_csv(
            folder / f"data_clinical_{own}.txt", sep="\t", comment="#", na_values="[Not Available]"
        )
        for own in ("samples", "patients")
    )
    sheet = samples.merge(patients).set_index("SAMPLE_ID").dropna(subset=["OS_STATUS", "OS_MONTHS"])
    matrix = pd.read_csv(folder / "data_expression_median.txt", sep="\t", index_col=0).T
    x, y = jsig.read(folder, time="OS_MONTHS", event="OS_STATUS")
    assert set(x.index) == set(sheet.index) & set(matrix.index)
    assert_allclose(x, matrix.loc[x.index])
    assert_allclose(y.time, sheet["OS_MONTHS"][x.index])
    assert_array_equal(y.event, sheet["OS_STATUS"][x.index] == "1:DECEASED")


def test_which_matrix_and_which_ids_of_a_study(study, write):
    for other in ("expression_miRNA", "mrna_outliers", "mrna_seq_v2_normal_samples"):
        write(f"data_{other}.txt", MATRIX.replace("TP53", other))
    write("data_clinical_supp_drugs.txt", "PATIENT_ID|DRUG\np1|a\np1|b\n")
    lines = PATIENTS.splitlines()
    first = ["#Other", "#Other", "#STRING", "#1", "OTHER_PATIENT_ID", "u2", "u1", "u9"]
    write(
        "data_clinical_patient.txt",
        "\n".join(f"{a}|{b.lstrip('#')}" for a, b in zip(first, lines, strict=True)),
    )
    x, y = jsig.read(study, label="OS_STATUS")
    assert x.columns.tolist() == ["TP53"] and y["a"] == "1:DECEASED"


def test_new_samples_are_read_from_the_kind_of_matrix_that_was_trained_on(study):
    cohort = jsig.read_cohort(study, label="OS_STATUS", part="cna")
    signature = jsig.fit(jsig.dlda(), cohort)
    assert jsig.read_cohort(study, signature=signature).x.columns.tolist() == ["cna"]
    (study / "data_cna.txt").unlink()
    with pytest.raises(ValueError, match="nothing of that kind"):
        jsig.read_cohort(study, signature=signature)


def test_the_sheet_of_samples_leads_and_a_heading_of_genes_stands(write):
    sheets = [
        write("p.tsv", "study_id|label\n1|a\n2|b\n"),
        write("s.tsv", "sample|study_id\n1|2\n2|1\n"),
    ]
    assert jsig.read_samples(sheets)["label"].to_dict() == {"1": "b", "2": "a"}
    assert jsig.read(write("x.tsv", "gene|ZNF43|WT\nXkr4|1|2\nRp1|3|4\n"))[0]["Rp1"]["WT"] == 4


def test_the_index_of_a_parquet_file(tmp_path):
    table = pd.DataFrame({"g1": [1.234, 340, 12], "g2": [1, 2, 3], "notes": [[1], [2], []]})
    table.set_axis(pd.RangeIndex(101, 104, name="sample")).to_parquet(tmp_path / "a.parquet")
    table.assign(sample=["a", "b", "c"]).set_axis([0, 1, 3]).to_parquet(tmp_path / "b.parquet")
    assert jsig.read(tmp_path / "a.parquet")[0]["g1"].to_dict() == {
        "101": 1.234,
        "102": 340,
        "103": 12,
    }
    assert jsig.read(tmp_path / "b.parquet")[0]["g2"].to_dict() == {"a": 1, "b": 2, "c": 3}
