"""Optimisers and samplers, on plain arrays."""
