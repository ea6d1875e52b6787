"""Attention problems with one head size share a choice of kernel and blocking."""

from jmbench.problem import Problem


def size_class(problem: Problem) -> str:
    return f"d{problem.k}"


def shape_class(problem: Problem) -> str:
    return f"attention/{size_class(problem)}"


def defaults_folder(problem: Problem) -> str:
    return "attention"
