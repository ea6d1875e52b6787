"""How many rows go to each expert."""

import functools

import numpy as np

from jmbench.contender import Array
from jmbench.problem import Problem

POPULARITY_DEVIATION = 0.5  # of its logarithm: of 128 experts, the busiest has about three shares
MOST_ROUTED = 4096  # further tokens repeat the choices of these


@functools.lru_cache(maxsize=64)
def group_sizes(problem: Problem) -> Array:
    """These depend on the problem alone, and not on --seed, as they decide how much is read."""
    if problem.group_sizes:
        return np.array(problem.group_sizes.split("+"), np.int64)
    experts, rng = problem.b_batch, np.random.default_rng(problem.b_batch)
    popularity = rng.normal(0, POPULARITY_DEVIATION, experts)
    scores = popularity + rng.gumbel(size=(min(problem.m, MOST_ROUTED), experts))
    chosen = np.argsort(-scores)[:, : problem.top_k]
    rounds, rest = divmod(problem.m, MOST_ROUTED)
    counts = [np.bincount(part.ravel(), minlength=experts) for part in (chosen, chosen[:rest])]
    sizes: Array = rounds * counts[0] + counts[1]
    return sizes


def ends_of(sizes: Array) -> Array:
    return np.cumsum(sizes).astype(np.int32)


def with_empty_groups(ends: Array) -> Array:
    """Every third expert, and the last, lose their rows to a neighbour."""
    if len(ends) < 3:
        return ends
    starts = np.concatenate([[0], ends[:-1]])
    changed = np.where(np.arange(len(ends)) % 3 == 0, starts, ends).astype(np.int32)
    changed[-2:] = ends[-1]
    return changed
