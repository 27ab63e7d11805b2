"""What is predicted: its strata, tuning criteria, metrics and shuffling."""
