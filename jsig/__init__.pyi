"""The public names. `__init__.py` reads this list, and imports each when it is first used."""

from jsig import plot
from jsig.bates import BatesInterval, bates_interval
from jsig.bootstrap import Bootstrap, bootstrap_error
from jsig.classifiers.bayesian_probit import BayesianProbit as bayesian_probit
from jsig.classifiers.centroids import PAM as pam
from jsig.classifiers.densities import GMM as gmm
from jsig.classifiers.densities import KernelNaiveBayes as kernel_naive_bayes
from jsig.classifiers.diagonal import DLDA as dlda
from jsig.classifiers.diagonal import DQDA as dqda
from jsig.classifiers.diagonal import NaiveBayes as naive_bayes
from jsig.classifiers.discriminant import LDA as lda
from jsig.classifiers.discriminant import QDA as qda
from jsig.classifiers.gaussian_process import GP as gp
from jsig.classifiers.jcfo import JCFO as jcfo
from jsig.classifiers.neighbours import KNN as knn
from jsig.classifiers.network import MLP as mlp
from jsig.classifiers.penalized import ElasticNet as elastic_net
from jsig.classifiers.penalized import Lasso as lasso
from jsig.classifiers.penalized import Ridge as ridge
from jsig.classifiers.regression import LogisticRegression as logistic
from jsig.classifiers.regression import ProbitRegression as probit_regression
from jsig.classifiers.sparse_bayes import RVM as rvm
from jsig.classifiers.sparse_bayes import SPR as spr
from jsig.classifiers.svm import SVM as svm
from jsig.classifiers.tree import Stump as stump
from jsig.classifiers.tree import Tree as tree
from jsig.classifiers.voting import WeightedVoting as weighted_voting
from jsig.comparison import Comparison, compare
from jsig.confounding import Confounding, batch_confounding
from jsig.core.best_of import BestOf as best_of
from jsig.core.calibration import Calibrate as calibrate
from jsig.core.chain import Chain as chain
from jsig.core.component import Grid as grid
from jsig.core.costs import ExpectedCost as expected_cost
from jsig.core.decisions import AtSpecificity as at_specificity
from jsig.core.decisions import MinimumRisk as minimum_risk
from jsig.core.kernels import PolynomialKernel as polynomial_kernel
from jsig.core.kernels import RBFKernel as rbf_kernel
from jsig.core.plans import Holdout as holdout
from jsig.core.plans import KFold as kfold
from jsig.core.plans import LeaveOneOut as loo
from jsig.core.reductions import OneVsOne as one_vs_one
from jsig.core.reductions import OneVsRest as one_vs_rest
from jsig.core.tune import Tune as tune
from jsig.cross_validation import cross_validate
from jsig.curves import calibration_curve, coefficient_path, roc_curve, validation_curve
from jsig.disjoint import DisjointSignatures, disjoint_signatures
from jsig.ensembles.adaboost import AdaBoost as adaboost
from jsig.ensembles.bagging import Bagging as bagging
from jsig.ensembles.forest import Forest as forest
from jsig.ensembles.logitboost import BagBoost as bagboost
from jsig.ensembles.logitboost import LogitBoost as logitboost
from jsig.fitting import fit
from jsig.inputs.splits import Splits as splits
from jsig.io.encoding import register
from jsig.io.expression import read
from jsig.io.sheets import read_samples
from jsig.io.signatures import load, save
from jsig.io.weights import export_weights
from jsig.permutation import PermutationTest, permutation_test
from jsig.posterior import posterior_weights
from jsig.prediction import evaluate, predict, predict_details, predict_proba
from jsig.preprocessing.batch import ComBat as combat
from jsig.preprocessing.distributions import LogCPM as log_cpm
from jsig.preprocessing.distributions import QuantileNormalize as quantile_normalize
from jsig.preprocessing.distributions import RankSamples as rank_samples
from jsig.preprocessing.elementwise import Clip as clip
from jsig.preprocessing.elementwise import Log as log
from jsig.preprocessing.imputation import Impute as impute
from jsig.preprocessing.imputation import ImputeKNN as impute_knn
from jsig.preprocessing.imputation import MissingFilter as missing_filter
from jsig.preprocessing.scaling import ScaleSamples as scale_samples
from jsig.preprocessing.scaling import Standardize as standardize
from jsig.random_splits import RandomSplitStudy, learning_curve, random_split_study
from jsig.recipes import recipe
from jsig.report.page import write_report
from jsig.results import CrossValidation, Performance
from jsig.selection.discovery import FDRFilter as fdr_filter
from jsig.selection.filters import TopK as top_k
from jsig.selection.filters import VarianceFilter as variance_filter
from jsig.selection.pairs import TopPairs as top_pairs
from jsig.selection.projections import PCA as pca
from jsig.selection.projections import GeneShaving as gene_shaving
from jsig.selection.recursive import RFE as rfe
from jsig.selection.recursive import EmbeddedSelection as embedded_selection
from jsig.selection.redundancy import MRMR as mrmr
from jsig.selection.redundancy import CorrelationFilter as correlation_filter
from jsig.selection.wrappers import BackwardElimination as backward_elimination
from jsig.selection.wrappers import ForwardBackward as forward_backward
from jsig.selection.wrappers import ForwardSelection as forward_selection
from jsig.signature import Signature
from jsig.simulation import simulate
from jsig.studies import study
from jsig.study_result import Study
from jsig.validation.centres import LeaveOneBatchOut as leave_one_batch_out
from jsig.validation.settings import execution

__all__ = [
    "BatesInterval",
    "Bootstrap",
    "Comparison",
    "Confounding",
    "CrossValidation",
    "DisjointSignatures",
    "Performance",
    "PermutationTest",
    "RandomSplitStudy",
    "Signature",
    "Study",
    "adaboost",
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
    "clip",
    "coefficient_path",
    "combat",
    "compare",
    "correlation_filter",
    "cross_validate",
    "disjoint_signatures",
    "dlda",
    "dqda",
    "elastic_net",
    "embedded_selection",
    "evaluate",
    "execution",
    "expected_cost",
    "export_weights",
    "fdr_filter",
    "fit",
    "forest",
    "forward_backward",
    "forward_selection",
    "gene_shaving",
    "gmm",
    "gp",
    "grid",
    "holdout",
    "impute",
    "impute_knn",
    "jcfo",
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
    "naive_bayes",
    "one_vs_one",
    "one_vs_rest",
    "pam",
    "pca",
    "permutation_test",
    "plot",
    "polynomial_kernel",
    "posterior_weights",
    "predict",
    "predict_details",
    "predict_proba",
    "probit_regression",
    "qda",
    "quantile_normalize",
    "random_split_study",
    "rank_samples",
    "rbf_kernel",
    "read",
    "read_samples",
    "recipe",
    "register",
    "rfe",
    "ridge",
    "roc_curve",
    "rvm",
    "save",
    "scale_samples",
    "simulate",
    "splits",
    "spr",
    "standardize",
    "study",
    "stump",
    "svm",
    "top_k",
    "top_pairs",
    "tree",
    "tune",
    "validation_curve",
    "variance_filter",
    "weighted_voting",
    "write_report",
]
