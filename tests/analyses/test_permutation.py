import jax
import numpy as np
import pytest

import jsig
from benchmarks import null_permutations
from jsig.outcomes.exchange import Exchange
from jsig.verbs.inputs.encoding import encoded
from jsig.verbs.inputs.matrix import as_matrix
from tests import cohorts
from tests.analyses import by_hand
from tests.analyses.by_hand import LEARNER, PLAN, X, Y

PATIENT = np.arange(30) // 2


def permuted(x, y, plan=PLAN, **options):
    return jsig.permutation_test(LEARNER, x, y, plan, permutations=39, **options)


def labelings(y, **cohort):
    exchange = Exchange.of(encoded(as_matrix(np.zeros((len(y), 1))), y, **cohort).data)
    drawn = jax.jit(jax.vmap(exchange.labels))(jax.random.split(jax.random.key(0), 1200))
    distinct, counts = np.unique(drawn, axis=0, return_counts=True)
    assert len(distinct) == round(np.exp(exchange.log_labelings()))
    assert counts.min() > 0.6 * counts.mean()
    return distinct


def test_a_planted_signal_gets_the_least_p_value_and_the_observed_error_is_cross_validations():
    x, y = cohorts.gaussian()
    test = permuted(x, y, key=3)
    assert test.p_value == 1 / 40 and "the least that this many can give" in str(test)
    assert test.observed == pytest.approx(jsig.cross_validate(LEARNER, x, y, PLAN, key=3).error)
    # Had selection stayed outside the permutations, they would err far less.
    assert test.null.mean() == pytest.approx(0.5, abs=0.05)


def test_ties_count_against_the_observed_error():
    ties = 0
    for seed in range(5):
        test = permuted(*cohorts.gaussian(shift=0, seed=seed))
        null, observed = np.rint(60 * test.null), np.rint(60 * test.observed)
        assert test.p_value == ((null <= observed).sum() + 1) / 40
        ties += (null == observed).sum()
    assert ties


def test_a_higher_auc_is_the_better_one():
    x, y = cohorts.gaussian()
    test = permuted(x, y, criterion="auc")
    assert test.observed == pytest.approx(jsig.cross_validate(LEARNER, x, y, PLAN).auc)
    assert test.p_value == 1 / 40 and test.null.max() < test.observed


def test_given_splits_are_kept_and_the_notes_say_so():
    splits = [(np.arange(20), np.arange(20, 30))]
    test = permuted(X, Y, splits)
    assert test.observed == pytest.approx(by_hand.error(splits)) and "splits were kept" in str(test)


def test_pairs_swap_and_single_patients_move_among_themselves_with_their_replicates():
    y = np.array([0, 1, 0, 1, 1, 0, 0, 1, 1])
    drawn = labelings(y, groups=np.array([7, 7, 8, 8, 8, 1, 1, 2, 3]))
    assert len(drawn) == 2 * 2 * 3
    assert (drawn[:, [0, 2]] != drawn[:, [1, 3]]).all()
    assert (drawn[:, [3, 5]] == drawn[:, [4, 6]]).all()
    assert (drawn[:, [5, 7, 8]].sum(axis=1) == 2).all()


def test_labels_stay_within_their_batch():
    y, batch = np.array([0, 0, 1, 0, 1, 1, 1, 1, 1]), np.arange(9) // 3
    drawn = labelings(y, batch=batch)
    assert len(drawn) == 3 * 3 and (drawn.reshape(-1, 3, 3).sum(axis=2) == [1, 2, 3]).all()


@pytest.mark.parametrize(
    ("y", "scheme"),
    [(PATIENT % 2, "permuted among 15 groups"), (np.arange(30) % 2, "within each of 15 paired")],
)
def test_a_signal_is_found_with_replicates_and_with_pairs(y, scheme):
    x = np.random.default_rng(0).normal(size=X.shape) + 2 * np.outer(y, np.arange(40) < 4)
    test = permuted(x, y, groups=PATIENT)
    assert test.p_value == 1 / 40 and scheme in test.scheme


def test_the_scheme_names_only_the_labels_that_move():
    y = np.r_[np.arange(20) % 2, np.ones(10, int)]
    test = permuted(X, y, groups=PATIENT)
    assert test.scheme == "swapped within each of 10 paired groups"
    assert "5 of 25 labels never move" in str(test)


def test_a_design_with_few_labelings_draws_a_warning():
    groups = np.arange(30) // 5
    with pytest.warns(UserWarning, match="only 15 labelings"):
        permuted(X, groups < 2, groups=groups)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"batch": Y}, "The batch fixes the label"),
        ({"criterion": "brier"}, "criterion must be one of"),
        ({"criterion": "auc", "plan": jsig.loo()}, "cannot judge by AUC"),
    ],
)
@pytest.mark.filterwarnings("ignore:The batch predicts the label")
def test_what_cannot_be_tested_is_refused(options, message):
    with pytest.raises(ValueError, match=message):
        permuted(X, Y, **options)


def test_a_batch_effect_that_predicts_the_label_gives_null_p_values():
    with pytest.warns(UserWarning, match="The batch predicts the label"):
        found = null_permutations.p_values(null_permutations.batches, 40, permutations=19)
    assert (found <= 0.05).mean() <= 0.12 and 0.42 < found.mean() < 0.7


def test_noise_gives_null_p_values():
    cohorts_of_noise = (cohorts.gaussian(shift=0, seed=seed) for seed in range(40))
    found = np.array([permuted(*one, key=n).p_value for n, one in enumerate(cohorts_of_noise)])
    assert (found <= 0.05).mean() <= 0.12 and 0.42 < found.mean() < 0.65


def test_a_value_that_hardly_moves_between_visits_is_shuffled_among_patients():
    patient = np.repeat(np.arange(30), 1 + np.arange(30) % 3)
    rng = np.random.default_rng(0)
    value = rng.normal(size=30)[patient] + rng.normal(0, 0.05, 60)
    x, y = value[:, None] + rng.normal(0, 0.5, (60, 4)), jsig.continuous(value)
    exchange = Exchange.of(encoded(as_matrix(x), y, groups=patient).data, of_rows=True)
    donor = np.asarray(exchange.labels(jax.random.key(0)))
    assert sorted(donor) == list(range(60)) and (patient[donor] != patient).mean() > 0.7
    assert len(set(zip(patient, patient[donor], strict=True))) == 30  # each has one donor
    test = jsig.permutation_test(jsig.ridge(), x, y, jsig.kfold(3), groups=patient, permutations=19)
    assert test.p_value == 0.05
