"""Suites on NumPy arrays."""
