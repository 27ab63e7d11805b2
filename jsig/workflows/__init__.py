"""Whole analyses, from a cohort and options to results and files: what the commands call."""
