"""Molecular signatures."""
