"""Steps that change values: limits, logs, scaling and imputation."""
