"""Read counts, laid out as featureCounts 2.0, HTSeq 2, STAR 2.7, salmon 1.10 and GDC write them."""

import gzip

import openpyxl
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import jsig
from jsig.io.expression import read_with_sheet
from jsig.io.filenames import sample_ids

SHEET = pd.DataFrame({"label": ["a", "b"]}, ["s1", "s10"])
COUNTS = {"s1": (40, 60), "s10": (7, 0)}
EXPECTED = {"s1": {"G1": 40, "G2": 60}, "s10": {"G1": 7, "G2": 0}}
COMMENT = '# Program:featureCounts v2.0.3; Command:"featureCounts" "-a" "g.gtf" "-o" "out" \n'
FEATURECOUNTS = (
    "Geneid|Chr|Start|End|Strand|Length|star/s1_Aligned.sortedByCoord.out.bam|/data/s10.bam\n"
    "G1|1;1|1;601|400;1000|+;+|800|40|7\nG2|1|2001|2400|-|400|60|0\n"
)
STAR = (
    "N_unmapped|9|9|9\nN_multimapping|3|3|3\nN_noFeature|5|99|6\nN_ambiguous|2|0|1\n"
    "G1|{0}|1|39\nG2|{1}|2|58\n"
)
SALMON = "Name|Length|EffectiveLength|TPM|NumReads\nG1|800|550.0|2.5|{0}.000\nG2|800|550|9|{1}\n"
ONE_EACH = {
    "{}.counts.txt": "G1|{0}\nG2|{1}\n__no_feature|900\n__ambiguous|0\n",
    "{}.htseq": "G1|||{0}\nG2|MYC|coding|{1}\nG3|X|coding|0\n__no_feature|||900\n",
    "{}.tsv": "gene|count\nG1|{0}\nG2|{1}\n",
    "{}ReadsPerGene.out.tab": STAR,
    "{}/ReadsPerGene.out.tab": STAR,
    "{}_quant/quant.sf": SALMON,
    "{}.featureCounts.txt": COMMENT
    + "Geneid|Chr|Start|End|Strand|Length|x.bam\nG1|1|1|9|+|9|{0}\nG2|1|11|19|+|9|{1}\n",
    "{}.augmented_star_gene_counts.tsv": "# gene-model: GENCODE v36\n"
    "gene_id|gene_name|gene_type|unstranded|stranded_first|stranded_second|tpm_unstranded\n"
    "N_unmapped|||9|9|9\nG1|TP53|coding|{0}|1|39|2.5\nG2|MYC|coding|{1}|2|58|9.5\n",
}


@pytest.fixture
def folder(tmp_path, write):
    def filled(name, text):
        for sample, counts in COUNTS.items():
            (tmp_path / name.format(sample)).parent.mkdir(exist_ok=True)
            write(name.format(sample), text.format(*counts))
        return tmp_path

    return filled


def said(recwarn):
    return " ".join(str(warning.message) for warning in recwarn)


@pytest.mark.parametrize("sheet", [None, SHEET])
@pytest.mark.parametrize("text", [COMMENT + FEATURECOUNTS, FEATURECOUNTS.replace("|", ",")])
def test_featurecounts(write, text, sheet):
    assert jsig.read(write("counts.txt", text), sheet)[0].to_dict("index") == EXPECTED


def test_a_tools_table_in_a_workbook(tmp_path):
    book = openpyxl.Workbook()
    for line in FEATURECOUNTS.splitlines():
        book.active.append(line.split("|"))
    book.save(tmp_path / "counts.xlsx")
    assert jsig.read(tmp_path / "counts.xlsx", SHEET)[0].to_dict("index") == EXPECTED


@pytest.mark.parametrize("name", ONE_EACH)
def test_a_folder_with_a_file_for_each_sample(folder, write, recwarn, name):
    sheet = write("samples.tsv", "sample|label\ns10|0\ns1|1\n")
    write("s1_SJ.out.tab", "chr1|100|200|1|1|0|5|0|30\nchr1|300|400|1|1|0|5|0|30\n")
    write("s1.txt.summary", "Status|x.bam\nAssigned|5\nUnassigned_Unmapped|0\n")
    x, y = jsig.read(folder(name, ONE_EACH[name]), sheet)
    assert x.drop(columns="G3", errors="ignore").to_dict("index") == EXPECTED
    assert y.to_dict() == {"s1": "1", "s10": "0"}
    for tally in ("__no_feature", "N_unmapped"):
        assert (tally in said(recwarn)) == (tally in ONE_EACH[name])


def test_files_may_be_gzipped_and_list_their_genes_in_any_order(tmp_path):
    (tmp_path / "s1.txt").write_text("G1\t40\nG2\t60\n")
    (tmp_path / "s10.txt.gz").write_bytes(gzip.compress(b"G2\t0\nG1\t7\n"))
    assert jsig.read(tmp_path)[0].to_dict("index") == EXPECTED


def test_salmon_gives_genes_unless_a_pattern_says_otherwise(folder, recwarn):
    folder("{}/quant.sf", SALMON.replace("G", "T"))
    path = folder("{}/quant.genes.sf", SALMON)
    assert jsig.read(path)[0].to_dict("index") == EXPECTED
    x, _ = jsig.read(path / "*" / "quant.sf", part="tpm")
    assert x.loc["s10"].to_dict() == {"T1": 2.5, "T2": 9}


def test_the_strand_of_star_can_be_chosen_but_not_the_wrong_one(write, recwarn):
    path = write("s1_ReadsPerGene.out.tab", STAR.format(40, 60))
    assert jsig.read(path)[0].loc["s1"].tolist() == [40, 60]
    assert jsig.read(path, part="reverse")[0].loc["s1"].tolist() == [39, 58]
    with pytest.raises(ValueError, match="protocol was another"):
        jsig.read(path, part="forward")


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("s2.txt", "G1|4\nG3|5\n", "do not list the same genes: only one has 'G2', 'G3'"),
        ("s1.tsv", "G1|4\nG2|5\n", "ids do not match"),
    ],
)
def test_a_file_unlike_the_others_is_refused(folder, write, name, text, message):
    write(name, text)
    with pytest.raises(ValueError, match=message):
        jsig.read(folder("{}.txt", "G1|{0}\nG2|{1}\n"), SHEET)


def test_a_broken_file_in_a_folder_is_named(folder, write):
    write("s2.txt", "")
    with pytest.warns(UserWarning, match=r"Left out 1 file .*s2\.txt"):
        jsig.read(folder("{}.txt", "G1|{0}\nG2|{1}\n"))


def test_a_folder_needs_the_files_of_one_tool(folder, tmp_path):
    with pytest.raises(ValueError, match="Found no file"):
        jsig.read(tmp_path)
    folder("{}.tab", STAR)
    with pytest.raises(ValueError, match="more than one tool"):
        jsig.read(folder("{}.sf", SALMON))


def test_a_file_that_is_cut_short_is_refused(write):
    text = ONE_EACH["{}.augmented_star_gene_counts.tsv"].format(4, 5) + "G3|AC"
    with pytest.raises(ValueError, match=r"Line 6 .* has no count for 'G3'"):
        jsig.read(write("s1.tsv", text))


@pytest.mark.parametrize(
    "text",
    [
        "gene,s1,s10\nG1,40,7\nG2,60,0\n__no_feature,900,0\n",
        "gene,s1,s10\nN_noFeature,900,0\nG1,40,7\nG2,60,0\n",
        "gene,s1,s10\nG1,40,7\nG2,60,0\nno_feature,900,0\nambiguous,1,2\n",
        "sample,G1,G2,X__no_feature\ns1,40,60,900\ns10,7,0,0\n",
        "|a/s1.bam|a/s10.bam\nG1|40|7\nG2|60|0\n__no_feature|900|0\n",
    ],
)
def test_summary_counts_are_no_features_of_any_table(write, text):
    with pytest.warns(UserWarning, match="summary counts .*no_?[fF]eature"):
        assert jsig.read(write("x.txt", text), SHEET)[0].to_dict("index") == EXPECTED


def test_a_signature_that_was_trained_on_a_summary_count_still_gets_it(write):
    path = write("x.csv", "gene,s1\nG1,40\n__no_feature,900\n")
    assert read_with_sheet(path, expected_features=["__no_feature"])[0].shape == (1, 2)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("G1,40\nG2,60\n", {"x": [40, 60]}),
        ("G1,40,,\nG2,60,,\n", {"x": [40, 60]}),
        ("G1,40.0,7.0\nG2,60.0,0.0\n", {"1": [40, 60], "2": [7, 0]}),
        ("ENSG01,0.5,7\nENSG02,60,0\n", {"1": [0.5, 60], "2": [7, 0]}),
        ("TP53,40,41\nMYC,60,0\n", {"1": [40, 60], "2": [41, 0]}),
        ("7157|40\n4609|60\n", {"x": [40, 60]}),
        ("TSPAN6|40|7\nTNMD|60|0\nDPM1|1|2\n", {"1": [40, 60, 1], "2": [7, 0, 2]}),
    ],
)
def test_a_file_with_no_header_keeps_its_first_gene(write, text, expected):
    with pytest.warns(UserWarning, match="has no header"):
        assert jsig.read(write("x.txt", text))[0].T.to_dict("list") == expected


@pytest.mark.parametrize("text", [STAR, "G1|{0}|1\nG2|{1}|2\n"])
def test_a_row_of_totals_is_no_gene(write, recwarn, text):
    path = write("x.txt", text.format(40, 60) + "Total" + "|99" * text.split()[0].count("|"))
    assert jsig.read(path)[0].columns.tolist() == ["G1", "G2"]


@pytest.mark.parametrize("header", ["gene,40,7", "miRNA,40,7", ",40,7", "V1,1,2"])
def test_numbered_samples_are_still_a_header(write, header):
    x, _ = jsig.read(write("x.csv", f"{header}\nG1,40,7\nG2,60,0\n"))
    assert x.index.tolist() == header.split(",")[1:]


def test_columns_without_names_are_not_joined_to_a_sheet_by_position(write):
    path = write("x.txt", "G1|40|7\nG2|60|0\n")
    with pytest.raises(ValueError, match="Add a first line of sample ids"):
        jsig.read(path, SHEET)
    assert jsig.read(path, SHEET.set_axis(["7", "40"]))[1].to_dict() == {"40": "b", "7": "a"}


def test_ensembl_versions_do_not_hide_which_way_round_a_table_is(write):
    path = write("x.csv", ",ENSG01.2,ENSG02.9\ns1,40,60\n")
    assert read_with_sheet(path, expected_features=["ENSG01.1"])[0].index.tolist() == ["s1"]


@pytest.mark.parametrize(
    ("files", "sheet", "expected"),
    [
        (["a/x.bam", "a/y.bam"], {"a/y.bam": "", "a/x.bam": ""}, ["a/x.bam", "a/y.bam"]),
        (["D:\\runs\\x.raw", "D:\\runs\\y.d"], {"y": "", "X": ""}, ["X", "y"]),
        (["x/accepted_hits.bam", "y/accepted_hits.bam"], {"y": "", "x": ""}, ["x", "y"]),
        (["9f/u1.tsv", "c3/u2.tsv"], {"p": "u2.tsv", "q": "u1.tsv"}, ["q", "p"]),
        (["s1_2.bam", "s1.bam"], {"s1": ""}, ["s1_2", "s1"]),
        (["s1_L1.bam", "s1_L2.bam", "s10.bam"], {"s1": ""}, ["s1_L1", "s1_L2", "s10"]),
    ],
)
def test_files_go_by_the_sheets_ids(files, sheet, expected):
    assert sample_ids(files, pd.DataFrame({"File Name": sheet})) == expected


def test_a_match_by_the_beginning_of_a_name_is_said():
    with pytest.warns(UserWarning, match="by how the name begins"):
        assert sample_ids(["s10_S2_L001.bam", "s1_S10_L001.bam"], SHEET) == ["s10", "s1"]


@pytest.mark.parametrize("mark", ",.")
@pytest.mark.parametrize(
    "text",
    [
        "G1|{}|1\nG2|7|2\n__no_feature|9|9\n",
        "G1|{}\nG2|7\n__no_feature|9\n",
        "N_unmapped|9|9|9\nG1|{}|1|39\nG2|7|2|58\n",
        "Geneid|Chr|Start|End|Strand|Length|s1.bam\nG1|1|1|9|+|9|{}\nG2|1|11|19|+|9|7\n",
        "Protein IDs|Intensity s1\nG1|{}\nG2|7\n",
    ],
)
def test_a_mark_in_what_a_tool_counts_whole_groups_thousands(write, recwarn, text, mark):
    x, _ = jsig.read(write("x.txt", text.format(f"1{mark}250")))
    assert x.iloc[0].to_dict() == {"G1": 1250, "G2": 7}


def test_star_is_known_however_its_numbers_are_spelled(write):
    with pytest.warns(UserWarning, match="'unstranded'|summary counts"):
        x, _ = jsig.read(write("x.txt", "N_unmapped|9.0E+03|9000|9000\nG1|40|1|39\n"))
    assert x.to_dict("list") == {"G1": [40]}


def test_a_first_gene_with_no_number_is_not_taken_for_a_header(write):
    with pytest.raises(ValueError, match="'#DIV/0!' on line 1"):
        jsig.read(write("x.txt", "TSPAN6|#DIV/0!\nDPM1|4\nFGR|7\n"))


@pytest.mark.parametrize(
    ("name", "header", "row"),
    [
        ("{}/abundance.tsv", "target_id|length|eff_length|est_counts|tpm", "G{}|800|550|{}|2.5"),
        (
            "{}.genes.results",
            "gene_id|transcript_id(s)|length|effective_length|expected_count|TPM|FPKM",
            "G{}|T1,T2|800|550|{}|2.5|9",
        ),
    ],
)
def test_kallisto_and_rsem(folder, recwarn, name, header, row):
    path = folder(name, "\n".join([header, row.format(1, "{0}"), row.format(2, "{1}")]))
    assert jsig.read(path)[0].to_dict("index") == EXPECTED
    assert_array_equal(jsig.read(path, part="TPM")[0], [[2.5, 2.5]] * 2)
