"""Whole algorithms under `bf.jit`, and what the decorator itself costs."""
