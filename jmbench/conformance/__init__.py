"""Tests and times joint_matrix itself, with one small kernel for each case."""
