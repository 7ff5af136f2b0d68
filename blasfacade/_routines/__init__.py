"""The public routines: a signature, a docstring and a few lines each. Compiled by Cython."""
