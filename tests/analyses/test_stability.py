import itertools

import numpy as np
import pytest

import jsig
from jsig.analyses.draws import Units
from jsig.results.estimates import nogueira_index
from jsig.verbs.inputs.encoding import encoded
from jsig.verbs.inputs.matrix import as_matrix
from tests import cohorts
from tests.analyses import by_hand
from tests.analyses.by_hand import LEARNER, PLAN, K, X, Y


def test_frequency_and_stability_follow_from_each_folds_genes():
    result = jsig.cross_validate(LEARNER, X, Y, PLAN)
    lists = [by_hand.ranking(train)[:K] for train, _ in result.splits]
    times = np.bincount(np.concatenate(lists), minlength=40)
    np.testing.assert_allclose(result.selection_frequency.sort_index(), times / 6)
    # For lists of one length, Nogueira's index is the mean of Kuncheva's over all pairs.
    shared = np.mean([len(set(a) & set(b)) for a, b in itertools.combinations(lists, 2)])
    assert result.stability == pytest.approx((shared - K**2 / 40) / (K - K**2 / 40))
    assert "not thereby a biomarker" in str(result)


def test_nogueiras_index_equals_its_formula_for_lists_of_any_length():
    rng = np.random.default_rng(0)
    used = rng.random((12, 50)) < rng.random(50)
    share = used.sum(axis=1).mean() / 50
    expected = 1 - used.var(axis=0, ddof=1).mean() / (share * (1 - share))
    assert nogueira_index(used.sum(axis=0), 12) == pytest.approx(expected)
    assert nogueira_index(np.array([5, 0, 5]), 5) == 1
    assert nogueira_index(np.array([5, 5]), 5) is nogueira_index(np.array([1, 0]), 1) is None


def test_a_mislabelled_sample_is_always_misclassified():
    x, y = cohorts.named(*cohorts.gaussian(shift=3))
    y["s7"] = "normal" if y["s7"] == "tumour" else "tumour"
    result = jsig.cross_validate(LEARNER, x, y, jsig.kfold(3, repeats=3))
    assert result.sample_error[lambda share: share == 1].index.tolist() == ["s7"]
    assert "always misclassified  's7'" in str(result)


def test_random_splits_show_lists_settling_as_training_sets_grow():
    study = jsig.random_split_study(LEARNER, X, Y, sizes=[26, 8], splits=200)
    rng, errors, times = np.random.default_rng(0), [], np.zeros(40)
    for _ in range(200):
        train = np.concatenate([rng.permutation(np.flatnonzero(k == Y))[:4] for k in (0, 1)])
        errors.append(np.delete(by_hand.missed(train), train).mean())
        times[by_hand.ranking(train)[:K]] += 1
    small, large = study.table.loc[8], study.table.loc[26]
    assert small.error == pytest.approx(np.mean(errors), abs=0.03)
    assert small.stability == pytest.approx(nogueira_index(times, 200), abs=0.03)
    assert large.stability > small.stability + 0.3 and small.split_low < small.split_high
    assert list(study.selection_frequency.sum()) == pytest.approx([K, K])
    with pytest.raises(ValueError, match="Each size of a balanced training set"):
        jsig.random_split_study(LEARNER, X, Y, sizes=[30])


@pytest.mark.parametrize(("balanced", "expected"), [(True, [6, 6]), (False, [8, 4])])
def test_random_training_sets_hold_whole_patients_in_the_promised_shares(balanced, expected):
    patient = np.arange(60) // 2
    y = (patient >= 20).astype(int)
    data = encoded(as_matrix(np.zeros((60, 1))), y, groups=patient).data
    place = Units.of(data).queue(50, 2, balanced, np.random.default_rng(0))
    assert (place[:, ::2] == place[:, 1::2]).all()
    assert all(np.bincount(y[train]).tolist() == [2 * n for n in expected] for train in place < 12)


def test_disjoint_signatures_go_down_each_folds_own_ranking_until_it_ends():
    run = jsig.disjoint_signatures(LEARNER, X, Y, PLAN, count=12)
    splits, ranking = (
        jsig.cross_validate(LEARNER, X, Y, PLAN).splits,
        by_hand.ranking(np.arange(30)),
    )
    assert list(run.features) == list(range(1, 11)) and "more than 10 signatures" in str(run)
    for number, genes in run.features.items():
        ranks = slice(K * (number - 1), K * number)
        assert set(genes) == set(ranking[ranks])
        assert run.table.error[number] == pytest.approx(by_hand.error(splits, ranks))


def test_a_learner_that_selects_nothing_has_no_second_signature():
    with pytest.raises(ValueError, match="no second signature"):
        jsig.disjoint_signatures(jsig.dlda(), X, Y, PLAN, count=2)
