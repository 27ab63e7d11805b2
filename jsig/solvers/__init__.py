"""Optimisers and samplers that know nothing of genes."""
