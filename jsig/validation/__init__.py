"""Estimating how well a learner does, and running the fits that this takes."""
