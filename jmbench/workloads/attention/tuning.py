"""Which attention problems share a choice of kernel and blocking."""

from jmbench.problem import Problem

MOST_DECODE_QUERIES = 4  # of a head


def size_class(problem: Problem) -> str:
    return "decode" if problem.m <= MOST_DECODE_QUERIES else "prefill"


def shape_class(problem: Problem) -> str:
    return f"attention/d{problem.k}" + ("/decode" if size_class(problem) == "decode" else "")


def defaults_folder(problem: Problem) -> str:
    return "attention"
