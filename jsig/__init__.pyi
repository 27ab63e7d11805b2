"""The public names. `__init__.py` reads this list, and imports each when it is first used."""

from jsig import plot
from jsig.analyses.assessment import Assessment
from jsig.analyses.bates import BatesInterval, bates_interval
from jsig.analyses.bootstrap import Bootstrap, bootstrap_error
from jsig.analyses.comparison import Comparison, compare
from jsig.analyses.curves import calibration_curve, coefficient_path, roc_curve, validation_curve
from jsig.analyses.disjoint import DisjointSignatures, disjoint_signatures
from jsig.analyses.feature_table import feature_table
from jsig.analyses.formula import formula
from jsig.analyses.next_study import SampleSize, sample_size
from jsig.analyses.panels import Panel, panel
from jsig.analyses.permutation import PermutationTest, permutation_test
from jsig.analyses.posterior import posterior_weights
from jsig.analyses.random_signatures import RandomSignatures, random_signatures
from jsig.analyses.random_splits import RandomSplitStudy, learning_curve, random_split_study
from jsig.analyses.simulation import simulate
from jsig.analyses.unknowns import unknowns_caught
from jsig.analyses.validation import Validation
from jsig.combinators.best_of import BestOf as best_of
from jsig.combinators.calibration import Calibrate as calibrate
from jsig.combinators.chain import Chain as chain
from jsig.combinators.conformal import Conformal as conformal
from jsig.combinators.costs import ExpectedCost as expected_cost
from jsig.combinators.decisions import AtSpecificity as at_specificity
from jsig.combinators.decisions import MinimumRisk as minimum_risk
from jsig.combinators.reductions import OneVsOne as one_vs_one
from jsig.combinators.reductions import OneVsRest as one_vs_rest
from jsig.combinators.stack import Stack as stack
from jsig.combinators.tune import Tune as tune
from jsig.core.component import Grid as grid
from jsig.core.plans import Holdout as holdout
from jsig.core.plans import KFold as kfold
from jsig.core.plans import LeaveOneBatchOut as leave_one_batch_out
from jsig.core.plans import LeaveOneOut as loo
from jsig.engine.settings import execution
from jsig.io.cohort_reading import read_cohort
from jsig.io.cohorts import join_cohorts
from jsig.io.encoding import register
from jsig.io.expression import read
from jsig.io.importing import from_weights
from jsig.io.sheets import read_samples
from jsig.io.signatures import load, save
from jsig.io.weights import export_weights
from jsig.learners.bayesian_probit import BayesianProbit as bayesian_probit
from jsig.learners.centroids import PAM as pam
from jsig.learners.clinical import Clinical as clinical
from jsig.learners.densities import GMM as gmm
from jsig.learners.densities import KernelNaiveBayes as kernel_naive_bayes
from jsig.learners.diagonal import DLDA as dlda
from jsig.learners.diagonal import DQDA as dqda
from jsig.learners.diagonal import NaiveBayes as naive_bayes
from jsig.learners.discriminant import LDA as lda
from jsig.learners.discriminant import QDA as qda
from jsig.learners.ensembles.adaboost import AdaBoost as adaboost
from jsig.learners.ensembles.bagging import Bagging as bagging
from jsig.learners.ensembles.forest import Forest as forest
from jsig.learners.ensembles.logitboost import BagBoost as bagboost
from jsig.learners.ensembles.logitboost import LogitBoost as logitboost
from jsig.learners.gaussian_process import GP as gp
from jsig.learners.indices import Compound as compound
from jsig.learners.indices import SuperPC as superpc
from jsig.learners.jcfo import JCFO as jcfo
from jsig.learners.kernels import PolynomialKernel as polynomial_kernel
from jsig.learners.kernels import RBFKernel as rbf_kernel
from jsig.learners.neighbours import KNN as knn
from jsig.learners.network import MLP as mlp
from jsig.learners.penalized import ElasticNet as elastic_net
from jsig.learners.penalized import Lasso as lasso
from jsig.learners.penalized import Ridge as ridge
from jsig.learners.pls import PLS as pls
from jsig.learners.pls import SparsePLS as sparse_pls
from jsig.learners.regression import LogisticRegression as logistic
from jsig.learners.regression import ProbitRegression as probit_regression
from jsig.learners.sparse_bayes import RVM as rvm
from jsig.learners.sparse_bayes import SPR as spr
from jsig.learners.svm import SVM as svm
from jsig.learners.tree import Stump as stump
from jsig.learners.tree import Tree as tree
from jsig.learners.voting import WeightedVoting as weighted_voting
from jsig.numerics.pooling import Pooled
from jsig.outcomes.observed import MeasuredValues as continuous
from jsig.outcomes.observed import SurvivalTimes as survival
from jsig.recipes import recipe
from jsig.report.page import write_report
from jsig.results.cross_validation import CrossValidation
from jsig.results.effects import Effect
from jsig.results.layers import LayerWorth
from jsig.results.performance import Performance
from jsig.results.signature import Signature
from jsig.results.study import Study
from jsig.results.usefulness import decision_curve
from jsig.steps.preprocessing.batch import ComBat as combat
from jsig.steps.preprocessing.counts import CountFilter as count_filter
from jsig.steps.preprocessing.counts import SizeFactors as size_factors
from jsig.steps.preprocessing.dilution import PQN as pqn
from jsig.steps.preprocessing.distributions import LogCPM as log_cpm
from jsig.steps.preprocessing.distributions import QuantileNormalize as quantile_normalize
from jsig.steps.preprocessing.distributions import RankSamples as rank_samples
from jsig.steps.preprocessing.elementwise import AsMeasured as as_measured
from jsig.steps.preprocessing.elementwise import Clip as clip
from jsig.steps.preprocessing.elementwise import Log as log
from jsig.steps.preprocessing.elementwise import Multiply as multiply
from jsig.steps.preprocessing.imputation import Impute as impute
from jsig.steps.preprocessing.imputation import ImputeKNN as impute_knn
from jsig.steps.preprocessing.imputation import MissingFilter as missing_filter
from jsig.steps.preprocessing.scaling import Pareto as pareto
from jsig.steps.preprocessing.scaling import ScaleSamples as scale_samples
from jsig.steps.preprocessing.scaling import Standardize as standardize
from jsig.steps.selection.discovery import FDRFilter as fdr_filter
from jsig.steps.selection.filters import TopK as top_k
from jsig.steps.selection.filters import VarianceFilter as variance_filter
from jsig.steps.selection.orders import PairOrders as pair_orders
from jsig.steps.selection.pairs import TopPairs as top_pairs
from jsig.steps.selection.projections import PCA as pca
from jsig.steps.selection.projections import GeneShaving as gene_shaving
from jsig.steps.selection.recursive import RFE as rfe
from jsig.steps.selection.redundancy import MRMR as mrmr
from jsig.steps.selection.redundancy import CorrelationFilter as correlation_filter
from jsig.steps.selection.stability import Stable as stable
from jsig.steps.selection.strongest import Strongest as strongest
from jsig.steps.selection.wrappers import BackwardElimination as backward_elimination
from jsig.steps.selection.wrappers import ForwardBackward as forward_backward
from jsig.steps.selection.wrappers import ForwardSelection as forward_selection
from jsig.verbs.cohort import Cohort
from jsig.verbs.confounding import Confounding, batch_confounding
from jsig.verbs.cross_validation import cross_validate
from jsig.verbs.evaluation import evaluate
from jsig.verbs.fitting import fit
from jsig.verbs.inputs.cohort_scaling import scale_cohorts
from jsig.verbs.inputs.splits import Splits as splits
from jsig.verbs.prediction import predict, predict_details, predict_proba, predict_table
from jsig.verbs.recalibration import recalibrate
from jsig.workflows.studies import study
from jsig.workflows.training import train
from jsig.workflows.validating import validate

__all__ = [
    "Assessment",
    "BatesInterval",
    "Bootstrap",
    "Cohort",
    "Comparison",
    "Confounding",
    "CrossValidation",
    "DisjointSignatures",
    "Effect",
    "LayerWorth",
    "Panel",
    "Performance",
    "PermutationTest",
    "Pooled",
    "RandomSignatures",
    "RandomSplitStudy",
    "SampleSize",
    "Signature",
    "Study",
    "Validation",
    "adaboost",
    "as_measured",
    "at_specificity",
    "backward_elimination",
    "bagboost",
    "bagging",
    "batch_confounding",
    "bates_interval",
    "bayesian_probit",
    "best_of",
    "bootstrap_error",
    "calibrate",
    "calibration_curve",
    "chain",
    "clinical",
    "clip",
    "coefficient_path",
    "combat",
    "compare",
    "compound",
    "conformal",
    "continuous",
    "correlation_filter",
    "count_filter",
    "cross_validate",
    "decision_curve",
    "disjoint_signatures",
    "dlda",
    "dqda",
    "elastic_net",
    "evaluate",
    "execution",
    "expected_cost",
    "export_weights",
    "fdr_filter",
    "feature_table",
    "fit",
    "forest",
    "formula",
    "forward_backward",
    "forward_selection",
    "from_weights",
    "gene_shaving",
    "gmm",
    "gp",
    "grid",
    "holdout",
    "impute",
    "impute_knn",
    "jcfo",
    "join_cohorts",
    "kernel_naive_bayes",
    "kfold",
    "knn",
    "lasso",
    "lda",
    "learning_curve",
    "leave_one_batch_out",
    "load",
    "log",
    "log_cpm",
    "logistic",
    "logitboost",
    "loo",
    "minimum_risk",
    "missing_filter",
    "mlp",
    "mrmr",
    "multiply",
    "naive_bayes",
    "one_vs_one",
    "one_vs_rest",
    "pair_orders",
    "pam",
    "panel",
    "pareto",
    "pca",
    "permutation_test",
    "plot",
    "pls",
    "polynomial_kernel",
    "posterior_weights",
    "pqn",
    "predict",
    "predict_details",
    "predict_proba",
    "predict_table",
    "probit_regression",
    "qda",
    "quantile_normalize",
    "random_signatures",
    "random_split_study",
    "rank_samples",
    "rbf_kernel",
    "read",
    "read_cohort",
    "read_samples",
    "recalibrate",
    "recipe",
    "register",
    "rfe",
    "ridge",
    "roc_curve",
    "rvm",
    "sample_size",
    "save",
    "scale_cohorts",
    "scale_samples",
    "simulate",
    "size_factors",
    "sparse_pls",
    "splits",
    "spr",
    "stable",
    "stack",
    "standardize",
    "strongest",
    "study",
    "stump",
    "superpc",
    "survival",
    "svm",
    "top_k",
    "top_pairs",
    "train",
    "tree",
    "tune",
    "unknowns_caught",
    "validate",
    "validation_curve",
    "variance_filter",
    "weighted_voting",
    "write_report",
]
