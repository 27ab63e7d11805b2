"""Arithmetic that knows nothing of genes: linear algebra, quantiles, random keys, solvers."""
