"""Compiles the shipped kernels with each family's real back end, and reads the code it makes."""
