"""Suites that need CuPy and a GPU. PyTorch joins the peers if it can use the GPU too."""
