"""Any learner as a scikit-learn estimator. Needs the extra: `pip install "jsig[sklearn]"`."""

from jsig.sklearn.predictors import Classifier, Regressor, SurvivalEstimator, from_signature
from jsig.sklearn.transformer import Transformer

__all__ = ["Classifier", "Regressor", "SurvivalEstimator", "Transformer", "from_signature"]
