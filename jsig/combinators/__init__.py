"""Learners from learners."""
