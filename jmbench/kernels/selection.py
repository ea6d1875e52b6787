"""Chooses the kernels, and their blocking, for a problem on a target."""

import fnmatch
from collections.abc import Sequence

from jmbench.dtypes import DTYPES
from jmbench.errors import UnsupportedError
from jmbench.kernels.catalogue import Kernel, Role, all_kernels, deferred_libraries, no_kernel_named
from jmbench.kernels.defaults import shipped_choices
from jmbench.kernels.families import known_family
from jmbench.kernels.planning import Choice, plan
from jmbench.kernels.target import Target
from jmbench.kernels.tuning import Tuning
from jmbench.problem import Problem


def choose(
    problem: Problem, target: Target, patterns: Sequence[str] = (), tuning: Tuning | None = None
) -> list[Choice]:
    """The kernels that match `patterns`, or with none the defaults, the fastest first."""
    if problem.activations:
        _require_integer_codes(problem)
    usable = usable_kernels(problem, target)
    tuned = tuning.lookup(problem, target, usable) if tuning else None

    def with_blocking(kernel: Kernel) -> Choice:
        if tuned and tuned.kernel == kernel:
            return tuned
        blocking = shipped_choices(kernel.family, problem).get(kernel.name, {})
        return Choice(kernel, blocking, note=None if patterns else _stand_in_note(problem, target))

    if patterns:
        named = _matching(problem, patterns)
        kernels = [kernel for kernel in usable if kernel in named]
        if not kernels:
            raise UnsupportedError(_why_none(named, problem, target))
    else:
        kernels = _defaults(problem, target, usable)
        if tuned:
            others = (
                k for k in kernels if (k.tile, k.engine) != (tuned.kernel.tile, tuned.kernel.engine)
            )
            kernels = [tuned.kernel, *others]
    return [with_blocking(kernel) for kernel in kernels]


def _require_integer_codes(problem: Problem) -> None:
    formats = {each: None for k in all_kernels() if k.activations for each in k.weights}
    if formats and problem.weights not in formats:
        raise UnsupportedError(
            f"{problem.activations} activations need integer weights whose scales cover 32 of "
            f"them, and {problem.b_format} has none; those that do are {', '.join(formats)}"
        )


def _stand_in_note(problem: Problem, target: Target) -> str | None:
    """Says so if the hardware's own default has no emulated twin."""
    if not target.emulate:
        return None
    default = next(iter(shipped_choices(target.emulate, problem)), None)
    instances = [k for k in all_kernels() if (k.name, k.family) == (default, target.emulate)]
    exists = instances or (default and deferred_libraries())  # a narrowed build may lack it
    if not exists or any(kernel.is_emulated for kernel in instances):
        return None
    return f"the default on the hardware, {default}, cannot be emulated"


def usable_kernels(problem: Problem, target: Target) -> list[Kernel]:
    """One instance for each name: that of the best family, and of the very type if it exists."""
    usable = [
        kernel
        for kernel in all_kernels()
        if kernel.op == problem.op and not target.obstacle_to(kernel, problem)
    ]
    usable.sort(key=lambda k: (target.families.index(k.family), k.dtype != problem.dtype))
    best: dict[str, Kernel] = {}
    for kernel in usable:
        best.setdefault(kernel.name, kernel)
    return list(best.values())


def _defaults(problem: Problem, target: Target, usable: list[Kernel]) -> list[Kernel]:
    refusals: list[str] = []

    def accepts(kernel: Kernel) -> bool:
        blocking = shipped_choices(kernel.family, problem).get(kernel.name, {})
        if refusal := plan(Choice(kernel, blocking), problem, target).refusal:
            refusals.append(f"{kernel.name}: {refusal}")
        return not refusal

    eligible = {kernel.name: kernel for kernel in usable if kernel.role != Role.BASELINE}
    # Of an architecture that we do not know, nothing but its tiles can be relied on.
    if known_family(target.model) is None:
        portable = (kernel for kernel in eligible.values() if kernel.role == Role.PORTABLE)
        if first := next(filter(accepts, portable), None):
            return [first]
    for family in target.families:
        listed = [eligible[name] for name in shipped_choices(family, problem) if name in eligible]
        if chosen := list(filter(accepts, listed)):
            return chosen
        # A device or type that no table foresees still gets a kernel, on tiles if there is one.
        own = (kernel for kernel in eligible.values() if kernel.family == family)
        by_merit = sorted(own, key=lambda kernel: kernel.tile is None)
        if fallback := next(filter(accepts, by_merit), None):
            return [fallback]
    what = f"no kernel runs {problem.b_format} {problem.shape} on {target.label}"
    if refusals:
        raise UnsupportedError(f"{what}; {refusals[0]}")
    types = ", ".join(_types_with_kernels(problem.op, target))
    raise UnsupportedError(f"{what}; there are kernels for {types}" if types else what)


def _types_with_kernels(op: str, target: Target) -> list[str]:
    kernels = [kernel for kernel in all_kernels() if kernel.op == op]
    return [t for t in DTYPES if any(not target.obstacle(kernel, t) for kernel in kernels)]


def _matching(problem: Problem, patterns: Sequence[str]) -> list[Kernel]:
    kernels = [kernel for kernel in all_kernels() if kernel.op == problem.op]
    names = sorted({kernel.name for kernel in kernels})
    matched: set[str] = set()
    for pattern in patterns:
        found = fnmatch.filter(names, "*" if pattern == "all" else pattern)
        if not found:
            raise no_kernel_named(pattern, names)
        matched.update(found)
    return [kernel for kernel in kernels if kernel.name in matched]


def _why_none(named: list[Kernel], problem: Problem, target: Target) -> str:
    nearest = nearest_instance(named, problem, target)
    obstacle = target.obstacle_to(nearest, problem)
    return f"{nearest.name} cannot run on {target.label}: {obstacle}"


def nearest_instance(instances: Sequence[Kernel], problem: Problem, target: Target) -> Kernel:
    """The instance whose obstacle, if it has one, tells a user most."""
    return min(
        instances,
        key=lambda kernel: (
            target.obstacle_to(kernel, problem) is not None,
            kernel.family not in target.families,
            kernel.is_emulated != bool(target.emulate),
            kernel.dtype != problem.dtype,
        ),
    )
