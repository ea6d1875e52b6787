"""Writes C++ for users: a kernel to start from, and a reproducer for one case."""
