"""GEMM with a bias and an activation, on plain or quantised weights."""
