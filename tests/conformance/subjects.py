"""Every learner and step that the conformance suite runs on. A new one is one line here."""

from typing import NamedTuple

import jsig


class Subject(NamedTuple):
    learner: object
    # The fit draws by row or feature position, so deleting or reordering changes it by chance.
    # Such fits are compared by their mean probabilities over keys.
    random: bool = False
    # Even a repeated row of the same patient changes its draws.
    draws_by_row: bool = False
    # It treats the positive class, the last, apart from the others.
    favours_positive: bool = False
    # How far two fits that should be equal may differ in a probability, in float32.
    tolerance: float = 2e-3
    # It keeps no feature unless some stand out among many, and then says so.
    may_abstain: bool = False
    # For survival and values: it is given covariates too. Unless it takes them itself, that puts
    # it inside `calibrate`, which is slow to compile.
    covariates: bool = False


def step(*steps, **options):
    """Steps are judged through the classifier behind them."""
    return Subject(jsig.chain(*steps, jsig.dlda()), **options)


def few_genes(classifier, **options):
    return Subject(jsig.chain(jsig.top_k("f", k=3), classifier), **options)


SIZES = jsig.grid(2, 5, 10)

SUBJECTS = {
    "clip log scale_samples": step(jsig.clip(900, 1500), jsig.log(), jsig.scale_samples()),
    "standardize": Subject(jsig.chain(jsig.standardize(), jsig.pam(1.0))),
    "impute_knn": step(jsig.missing_filter(), jsig.impute_knn(k=3)),
    "quantile_normalize": step(jsig.log_cpm(), jsig.quantile_normalize()),
    "rank_samples": step(jsig.impute("minimum"), jsig.rank_samples()),
    "count_filter size_factors": step(jsig.count_filter(1050, 0.3), jsig.size_factors()),
    "combat": step(jsig.combat(max_batches=3)),
    "impute variance_filter": step(jsig.impute(), jsig.variance_filter(keep_fraction=0.9)),
    "top_k t welch snr": step(jsig.top_k("t", 20), jsig.top_k("welch", 10), jsig.top_k("snr", 5)),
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
    "top_k moderated_t fisher pearson": step(
        jsig.top_k("moderated_t", k=20), jsig.top_k("fisher", k=10), jsig.top_k("pearson", k=5)
    ),
    "top_k wilcoxon mutual_information": step(
        jsig.top_k("wilcoxon", k=20), jsig.top_k("mutual_information", k=10)
    ),
    "fdr_filter": step(jsig.fdr_filter("kruskal", rate=0.2)),
    "mrmr": step(jsig.mrmr("mutual_information", k=4)),
    "correlation_filter": step(jsig.correlation_filter(k=4, max_correlation=0.4)),
    "top_pairs": step(jsig.top_pairs(k=10)),
    "pair_orders": step(jsig.pair_orders(k=8, candidates=20)),
    "forward_selection": step(jsig.forward_selection(jsig.dlda(), k=3, plan=jsig.kfold(3))),
    "backward_elimination": step(jsig.backward_elimination(jsig.dlda(), k=9, plan=jsig.kfold(3))),
    "forward_backward": step(jsig.forward_backward(jsig.dlda(), k=4, plan=jsig.kfold(3))),
    "rfe": step(jsig.rfe(jsig.svm(c=1e-5), k=6)),
    "strongest, all used": step(jsig.strongest(jsig.pam(0.5, relative=True), k=None)),
    "strongest": step(jsig.strongest(jsig.lasso(), k=6)),
    "stable": Subject(
        jsig.chain(jsig.stable(jsig.top_k("f", k=4), 2.0, per_half=4), jsig.ridge(0.1)),
        random=True,
        may_abstain=True,
    ),
    "conformal": Subject(jsig.conformal(jsig.dlda(), 0.8, 0.1, plan=jsig.kfold(3))),
    "pca": step(jsig.pca(k=8)),
    "gene_shaving": step(jsig.standardize(), jsig.gene_shaving(k=3, clusters=2, supervision=0.9)),
    "tree": Subject(jsig.tree(criterion="entropy")),
    "bagging": Subject(jsig.bagging(jsig.stump(), bags=10), random=True),
    "forest": Subject(jsig.forest(20), random=True),
    "forest calibrated": Subject(jsig.forest(100, calibrate=True), random=True),
    "adaboost": Subject(jsig.adaboost(rounds=8)),
    "logitboost": Subject(jsig.logitboost(rounds=5)),
    "bagboost": Subject(jsig.bagboost(rounds=4, genes=10, bags=5), random=True),
    "spr": Subject(jsig.spr()),
    "rvm": few_genes(jsig.rvm(kernel=jsig.rbf_kernel(0.3))),
    "gp": Subject(jsig.gp()),
    "jcfo": Subject(jsig.jcfo(iterations=10)),
    "bayesian_probit": few_genes(
        jsig.bayesian_probit(draws=20, thinning=2), random=True, draws_by_row=True
    ),
    "ridge": Subject(jsig.ridge(0.1)),
    "elastic_net": Subject(jsig.elastic_net(0.2, relative=True)),
    "lasso": Subject(jsig.lasso(0.2, relative=True)),
    "logistic": Subject(jsig.logistic(penalty=0.01, class_weight="balanced")),
    "probit_regression": Subject(jsig.probit_regression(penalty=0.01)),
    "pls": Subject(jsig.pls(3)),
    "pqn pareto sparse_pls": Subject(
        jsig.chain(jsig.pqn(), jsig.pareto(), jsig.sparse_pls(2, k=8, standardize=False))
    ),
    "stack": Subject(jsig.stack(jsig.dlda(), jsig.kfold(3))),
    "knn": Subject(jsig.knn(5, smoothing=0.05)),
    "gmm": few_genes(jsig.gmm(covariance="full"), tolerance=5e-3),
    "kernel_naive_bayes": Subject(jsig.kernel_naive_bayes()),
    "mlp": Subject(jsig.mlp(units=8), random=True),
    "calibrate minimum_risk": Subject(
        jsig.minimum_risk(jsig.calibrate(jsig.dlda(), jsig.kfold(3)), prevalence="equal")
    ),
    "at_specificity": Subject(
        jsig.at_specificity(jsig.dlda(), 0.8, plan=jsig.kfold(3)), favours_positive=True
    ),
    "tune": Subject(
        jsig.tune(
            jsig.chain(jsig.top_k("f", k=SIZES), jsig.dlda()), jsig.kfold(3), criterion="log_loss"
        )
    ),
    "best_of": Subject(jsig.best_of(jsig.dlda(), jsig.pam(1.0), plan=jsig.kfold(3))),
}

# An eager run compiles every operation apart, so one of each family stands for the others.
RUN_EAGERLY = ["quantile_normalize", "pam", "lda shrunk", "svm", "lasso", "tree", "spr", "tune"]

# For survival and for values. A test fails if a public learner or step that serves them is absent.
OF_OTHER_OUTCOMES = {
    "clinical": Subject(jsig.clinical(), covariates=True),
    "elastic_net": Subject(jsig.elastic_net(0.2, relative=True), covariates=True),
    "best_of ridge": Subject(
        jsig.best_of(jsig.ridge(0.3), jsig.ridge(30.0), plan=jsig.kfold(3)), covariates=True
    ),
    "calibrate top_k compound": Subject(
        jsig.calibrate(jsig.chain(jsig.top_k("association", k=3), jsig.compound())), covariates=True
    ),
    "tune superpc": Subject(
        jsig.tune(jsig.superpc(jsig.grid(3, 5), components=3), jsig.kfold(3), criterion="log_loss")
    ),
    "stack": Subject(jsig.stack(jsig.ridge(0.3), jsig.kfold(3))),
    "pls": Subject(jsig.pls(2)),
    "sparse_pls": Subject(jsig.sparse_pls(2, k=5)),
    "forest": Subject(jsig.forest(150), random=True, draws_by_row=True),
    "rfe strongest lasso pair_orders": Subject(
        jsig.chain(
            jsig.rfe(jsig.ridge(0.3), k=10),
            jsig.strongest(jsig.lasso(), k=4),
            jsig.pair_orders(2),
            jsig.ridge(0.3),
        )
    ),
    "stable": Subject(
        jsig.chain(jsig.stable(jsig.top_k("association", k=1), per_half=1), jsig.ridge(0.3)),
        random=True,
    ),
}

# Steps that read no label. They are held to giving the same for every outcome as for classes.
UNSUPERVISED = [
    *(jsig.multiply(10.0), jsig.pareto(), jsig.pqn()),
    *(jsig.as_measured(), jsig.clip(900, 1100), jsig.log(), jsig.log_cpm(), jsig.rank_samples()),
    *(jsig.scale_samples(), jsig.quantile_normalize(), jsig.size_factors(), jsig.standardize()),
    *(jsig.missing_filter(), jsig.impute("minimum"), jsig.impute_knn(k=3), jsig.pca(k=3)),
    *(
        jsig.count_filter(1050, 0.5),
        jsig.variance_filter(keep_fraction=0.5),
        jsig.combat(max_batches=2),
    ),
]
