"""Every learner and step that the conformance suite runs on. A new one is one line here."""

from typing import NamedTuple

import jsig


class Subject(NamedTuple):
    learner: object
    # The fit draws by row or feature position, so deleting or reordering changes it by chance.
    # Such fits are compared by their mean probabilities over keys.
    random: bool = False
    # How far two fits that should be equal may differ in a probability, in float32.
    tolerance: float = 2e-3


def step(*steps, **options):
    """Steps are judged through the classifier behind them."""
    return Subject(jsig.chain(*steps, jsig.dlda()), **options)


def few_genes(classifier, **options):
    return Subject(jsig.chain(jsig.top_k("f", k=3), classifier), **options)


SIZES = jsig.grid(2, 5, 10)

SUBJECTS = {
    "clip": step(jsig.clip(900, 1500)),
    "log": step(jsig.log()),
    "scale_samples": step(jsig.scale_samples()),
    "standardize": Subject(jsig.chain(jsig.standardize(), jsig.pam(1.0))),
    "impute": step(jsig.impute()),
    "variance_filter": step(jsig.variance_filter(keep_fraction=0.5)),
    "top_k t": step(jsig.top_k("t", k=5)),
    "top_k welch": step(jsig.top_k("welch", k=5)),
    "top_k snr": step(jsig.top_k("snr", k=5)),
    "dlda": Subject(jsig.dlda(priors="equal")),
    "dqda": Subject(jsig.dqda()),
    "naive_bayes": Subject(jsig.naive_bayes()),
    "lda": few_genes(jsig.lda()),
    "lda shrunk": Subject(jsig.lda(shrinkage=0.3)),
    "qda": few_genes(jsig.qda()),
    "qda shrunk": Subject(jsig.qda(shrinkage=0.3)),
    "weighted_voting": Subject(jsig.weighted_voting()),
    "pam": Subject(jsig.pam(0.3, relative=True)),
    "svm": Subject(jsig.svm(c=1e-5, class_weight="balanced")),
    "svm rbf": Subject(jsig.svm(kernel=jsig.rbf_kernel(gamma=1e-4), multiclass="one_vs_rest")),
    "one_vs_one": Subject(jsig.one_vs_one(jsig.dlda())),
    "one_vs_rest": Subject(jsig.one_vs_rest(jsig.dlda())),
    "tune": Subject(
        jsig.tune(
            jsig.chain(jsig.top_k("f", k=SIZES), jsig.dlda()), jsig.kfold(3), criterion="log_loss"
        )
    ),
    "best_of": Subject(jsig.best_of(jsig.dlda(), jsig.pam(1.0), plan=jsig.kfold(3))),
}
