"""SciPy's BLAS and the package's own loops."""
