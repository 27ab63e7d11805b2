"""What the selectors find where the truth is known, and what all methods make of pure noise.

Every data set has 50 + 50 samples and 1,000 features, and each figure is a mean over 20 of them.
Name `planted`, `copies`, `exclusive_or` or `noise` to run only that part.
"""

import sys

import jax
import numpy as np

import jsig
from jsig.core import Features, TrainingSet

SETS, ROWS, FEATURES = 20, 100, 1000
Y = np.arange(ROWS) % 2
SCORES = "t welch f moderated_t snr fisher pearson wilcoxon kruskal stump mutual_information"
FOLDS = jsig.kfold(5)


def draws():
    return np.random.default_rng(0).normal(size=(SETS, ROWS, FEATURES)).astype(np.float32)


@jax.jit
def _fitted(step, x, y):
    data = TrainingSet(Features.of(x), y, np.ones(ROWS, x.dtype), None, None, n_classes=2)
    return step.fit(data, jax.random.key(0))


def chosen(step, x, y=Y):
    subset = _fitted(step, x, y)
    return np.asarray(subset.columns)[np.asarray(subset.keep)]


def show(title, rows):
    print(f"\n| Method | {title} |\n|---|---|")
    for name, value in rows:
        print(f"| {name} | {value} |", flush=True)


def planted():
    """The last ten features are shifted by 1.5 standard deviations; ties cannot favour them."""
    sets, first = draws(), FEATURES - 10
    sets[:, :, first:] += 1.5 * Y[:, None]

    def found(step):
        return np.mean([(chosen(step, x) >= first).sum() for x in sets])

    show("Planted in the top 10", ((s, found(jsig.top_k(s, k=10))) for s in SCORES.split()))
    steps = [jsig.forward_selection(jsig.dlda(), k=1), jsig.rfe(jsig.svm(), k=1)]
    show("Share of first choices planted", ((step.name, found(step)) for step in steps))


def copies():
    """The first of the ten has a shift of 2.5, and four copies with noise of 0.1 SD."""
    sets = draws()
    sets[:, :, :10] += 1.5 * Y[:, None]
    sets[:, :, 0] += Y
    sets[:, :, -4:] = sets[:, :, :1] + 0.1 * sets[:, :, -4:]
    family = [0, *range(FEATURES - 4, FEATURES)]
    steps = {"top_k t": jsig.top_k("t", k=5), "correlation_filter": jsig.correlation_filter(k=5)}
    for measure in ("f", "mutual_information"):
        for scheme in ("quotient", "difference"):
            steps[f"mrmr {measure} {scheme}"] = jsig.mrmr(measure, k=5, scheme=scheme)

    def counts(step):
        taken = np.cumsum([np.isin(chosen(step, x), family) for x in sets], axis=1).mean(axis=0)
        return ", ".join(f"{count:.2f}" for count in taken)

    show("Copies among the first 1 to 5", ((name, counts(step)) for name, step in steps.items()))


def exclusive_or():
    """The class is whether features 17 and 230 have the same sign."""

    def share(step):
        labelled = ((x, (x[:, 17] * x[:, 230] > 0).astype(int)) for x in draws())
        return np.mean([set(chosen(step, x, y)) == {17, 230} for x, y in labelled])

    steps = [jsig.top_pairs(k=1), jsig.top_k("t", k=2)]
    show("Share with the pair found", ((step.name, share(step)) for step in steps))


def on_noise():
    shortlist, judge = jsig.top_k("f", k=20), jsig.dlda()
    selectors = {f"top_k {score}": [jsig.top_k(score, k=10)] for score in SCORES.split()}
    for steps in [
        [jsig.fdr_filter(rate=0.9)],
        [jsig.mrmr("f", k=10)],
        [jsig.correlation_filter(k=10)],
        [jsig.top_pairs(k=5)],
        [shortlist, jsig.forward_selection(judge, k=5)],
        [shortlist, jsig.backward_elimination(judge, k=5)],
        [shortlist, jsig.forward_backward(judge, k=5)],
        [jsig.rfe(jsig.svm(), k=10)],
        [jsig.strongest(jsig.pam(0.7, relative=True), k=None)],
        [jsig.pca(k=10)],
        [jsig.gene_shaving(k=10, clusters=2, supervision=0.5)],
    ]:
        selectors[steps[-1].name] = steps
    ensembles = [
        jsig.tree(),
        jsig.bagging(jsig.tree(), bags=20),
        jsig.forest(100),
        jsig.adaboost(rounds=50),
        jsig.logitboost(rounds=50, genes=50),
        jsig.bagboost(rounds=20, genes=50, bags=20),
    ]
    learners = {name: jsig.chain(*steps, jsig.dlda()) for name, steps in selectors.items()}
    return learners | {learner.name: learner for learner in ensembles}


def noise():
    import warnings

    warnings.filterwarnings("ignore", message=".*no feature passed")

    def error(learner):
        results = (jsig.cross_validate(learner, x, Y, FOLDS) for x in draws())
        return f"{np.mean([result.balanced_error for result in results]):.3f}"

    show("Balanced error", ((name, error(learner)) for name, learner in on_noise().items()))


if __name__ == "__main__":
    parts = {part.__name__: part for part in (planted, copies, exclusive_or, noise)}
    for name in sys.argv[1:] or parts:
        parts[name]()
