import runpy
from pathlib import Path

from examples import many_signatures, selection_bias


def test_selection_outside_the_folds_hides_the_error_on_colon(shared_data):
    errors = selection_bias.errors(shared_data / "expression" / "alon_colon", repeats=1, shuffles=1)
    true, shuffled = errors.loc["true labels"], errors.loc["shuffled labels"]
    assert true.outside <= 0.03 and 0.10 <= true.inside <= 0.20
    assert shuffled.outside < 0.1 and shuffled.inside > 0.3


def test_breast_cancer_has_many_signatures(shared_data):
    x, y = many_signatures.read(shared_data / "expression" / "vantveer_breast")
    run, study = many_signatures.signatures(x, y, count=4, repeats=1, splits=10)
    assert len(set().union(*run.features.values())) == 4 * 70
    first, later = run.table.loc[1], run.table.error[1:]
    assert later.between(first.interval_low, first.interval_high).all()
    assert (run.table.error < run.majority_error).all()
    assert study.table.stability[40] < 0.3


def test_genes_add_to_the_clinic_in_breast_cancer(shared_data, monkeypatch):
    monkeypatch.setattr("sys.argv", ["", f"{shared_data}/outcomes/breast_seven_genes"])
    result = runpy.run_path(str(Path(__file__).parents[2] / "examples" / "prognosis.py"))["result"]
    assert result.concordance > result.clinical.concordance + 0.03
