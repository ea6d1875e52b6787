"""Grouped GEMM, as the experts of a model need it."""
