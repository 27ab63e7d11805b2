"""Classifiers, a family in each file."""
