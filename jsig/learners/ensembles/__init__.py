"""Learners that combine many fits."""
