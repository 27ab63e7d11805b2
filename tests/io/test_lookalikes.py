"""Rows and columns that would pass for genes or samples, and samples that would pass for notes."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import jsig

SHEET = pd.DataFrame({"label": ["x", "y"]}, ["a", "b"])
EXPECTED = {"P1": {"a": 100.5, "b": 110.5}}


@pytest.mark.parametrize("sheet", [None, SHEET])
@pytest.mark.parametrize(
    "heading",
    ["Detection Pval", "DetectionPval", "Detection.Pval.1", "{}_pval", "{}.BEAD_STDERR", "{} FDR"],
)
def test_a_statistic_beside_each_sample_is_left_out_and_named(write, heading, sheet):
    first, second = heading.format("a"), heading.format("b")
    path = write("x.csv", f"ID_REF,a,{first},b,{second}\nP1,100.5,0.01,110.5,0.02\n")
    with pytest.warns(UserWarning, match=f"2 columns of statistics .*'{first}'"):
        assert jsig.read(path, sheet)[0].to_dict() == EXPECTED


@pytest.mark.parametrize(
    "others", ["baseMean,log2FoldChange,lfcSE,stat,padj", "logFC,AveExpr,t,P.Value,adj.P.Val"]
)
def test_the_results_of_a_test_are_no_samples(write, others):
    path = write("x.csv", f"gene,{others},a,b,Mean\nP1,1,2,3,4,5,100.5,110.5,105.5\n")
    with pytest.warns(UserWarning, match="6 columns of statistics"):
        assert jsig.read(path)[0].to_dict() == EXPECTED


def test_a_sample_of_the_sheet_is_no_statistic_whatever_its_name(write):
    x, _ = jsig.read(write("x.csv", "gene,SD,FDR\nP1,1,2\n"), SHEET.set_axis(["SD", "FDR"]))
    assert x["P1"].tolist() == [1, 2]


@pytest.mark.parametrize("form", ["{}.AVG_Signal", "[1] {}.raw.PG.Quantity", "{} Intensity"])
def test_the_sheet_need_not_spell_the_quantity(write, form):
    path = write("x.csv", f"id,{form.format('a')},{form.format('b')}\nP1,100.5,110.5\n")
    assert jsig.read(path, SHEET)[0].to_dict() == EXPECTED


def test_an_unknown_heading_beside_each_sample(write):
    path = write("x.csv", "gene,a,Flag,b,Flag\nP1,100.5,1,110.5,0\n")
    with pytest.raises(ValueError, match=r"'Flag'.*name them in annotations="):
        jsig.read(path)
    assert jsig.read(path, annotations=["flag"])[0].to_dict() == EXPECTED
    with pytest.warns(UserWarning, match="Left out the columns 'Flag'"):
        assert jsig.read(path, SHEET)[0].to_dict() == EXPECTED


@pytest.mark.parametrize(
    "name", ["Mean", "Sum", "__no_feature", "__chimeric", "Unassigned_Ambiguity"]
)
@pytest.mark.parametrize(
    "text",
    ["gene,a,b\n{},9,0\nP1,100.5,110.5\n", "sample,P1,{}\na,100.5,9\nb,110.5,0\n"],
)
def test_a_summary_is_no_gene_wherever_it_stands(write, name, text):
    with pytest.warns(UserWarning, match=name):
        assert jsig.read(write("x.csv", text.format(name)))[0].to_dict() == EXPECTED


GAPS = "PG.ProteinGroups,a,b\nP1,10.5,{0}\nP2,11.5,{0}\nP3,12.5,22.5\n"


@pytest.mark.parametrize("word", ["Filtered", "FILTERED", "#NA", "n.a."])
def test_a_sample_that_is_mostly_missing_is_kept(write, word):
    x, _ = jsig.read(write("x.csv", GAPS.format(word)))
    assert_array_equal(x.loc["b"], [np.nan, np.nan, 22.5])


@pytest.mark.parametrize("word", ["<LOD", "< 0.5", "n.d.", "Undetermined", "#NUM!", "absent"])
def test_a_sample_with_words_for_most_values_is_not_taken_for_notes(write, word):
    with pytest.raises(ValueError, match=f"'{word}' on line 2 .*column 'b'"):
        jsig.read(write("x.csv", GAPS.format(word)))


@pytest.mark.parametrize(
    ("quantity", "sums", "samples"),
    [
        ("Intensity", ["L", "H", "A", "B"], ["L A", "H A", "L B", "H B"]),
        ("iBAQ", ["L", "M", "H", "A"], ["L A", "M A", "H A"]),
        ("Reporter intensity corrected", ["1", "2"], ["1 A", "2 A"]),
        ("Intensity", [], ["L", "H"]),
        ("Intensity", [], ["L 1", "L 2", "1"]),
    ],
)
def test_maxquants_sums_are_no_samples(write, recwarn, quantity, sums, samples):
    header = "|".join(f"{quantity} {name}" for name in [*sums, *samples])
    row = "|99" * len(sums) + "|5" * len(samples)
    x, _ = jsig.read(write("proteinGroups.txt", f"Protein IDs|{header}\nP1{row}\n"))
    assert x["P1"].to_dict() == dict.fromkeys(samples, 5)
    assert any("sums over" in str(own.message) for own in recwarn) == bool(sums)
