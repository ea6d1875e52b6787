"""Which keys a query sees."""

import numpy as np

from jmbench.contender import Array
from jmbench.problem import Problem


def keys_seen(problem: Problem, queries: Array) -> tuple[Array, Array]:
    """For each of these, the first key that it sees, and the one after the last."""
    if not problem.causal:
        return np.zeros_like(queries), np.full_like(queries, problem.n)
    after = queries + 1 + (problem.n - problem.m if problem.causal_end else 0)
    first = np.maximum(after - problem.window, 0) if problem.window else np.zeros_like(queries)
    return first, np.minimum(after, problem.n)


def scores_seen(problem: Problem) -> int:
    """By all the queries of one head."""
    if not problem.causal:
        return problem.m * problem.n

    def up_to(after: int) -> int:
        """The keys before each position from 1 to `after`, added up."""
        corner = min(max(after, 0), problem.n)
        return corner * (corner + 1) // 2 + max(after - problem.n, 0) * problem.n

    def before(shift: int) -> int:
        return up_to(problem.m + shift) - up_to(shift)

    shift = problem.n - problem.m if problem.causal_end else 0
    return before(shift) - (before(shift - problem.window) if problem.window else 0)
