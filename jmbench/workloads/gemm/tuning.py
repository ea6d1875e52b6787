"""Which GEMMs share a choice of kernel and blocking."""

import math

from jmbench.problem import Problem

MOST_SKINNY_ROWS = 16
# A deep problem has too few outputs to fill a device, and enough of K to split that instead.
MOST_DEEP_OUTPUTS, LEAST_DEEP_K = 512 * 512, 4096
SMALLEST_CUBE, LARGEST_CUBE = 512, 8192


def size_class(problem: Problem) -> str:
    if problem.m <= MOST_SKINNY_ROWS:
        return "skinny"
    if problem.batch * problem.m * problem.n <= MOST_DEEP_OUTPUTS and problem.k >= LEAST_DEEP_K:
        return "deep"
    if problem.batch > 1:
        return "batched"
    # The power of two whose cube is nearest in flops.
    side = 2 ** round(math.log2(problem.m * problem.n * problem.k) / 3)
    return str(min(max(side, SMALLEST_CUBE), LARGEST_CUBE))


def shape_class(problem: Problem) -> str:
    return "/".join(filter(None, [problem.activations, problem.weights, size_class(problem)]))


def defaults_folder(problem: Problem) -> str:
    return problem.activations or ("lowbit" if problem.is_low_bit else "")
