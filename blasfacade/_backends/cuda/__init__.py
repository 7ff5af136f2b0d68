"""cuBLAS and the package's own kernels."""
