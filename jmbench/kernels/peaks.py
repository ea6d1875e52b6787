"""The small kernels that measure a device's own ceilings."""

from jmbench.backends.discovery import backend_for
from jmbench.contender import Sample
from jmbench.kernels.catalogue import Kernel, all_kernels
from jmbench.kernels.planning import Choice, plan
from jmbench.kernels.target import Target
from jmbench.problem import Problem


def peak_kernel(
    target: Target, op: str, dtype: str | None = None, engine: str | None = None
) -> Kernel | None:
    """`op` is peak_matrix, peak_vector, peak_memory or peak_launch. None takes any of the rest."""
    usable = [
        kernel
        for kernel in all_kernels()
        if kernel.op == op
        and engine in (None, kernel.engine)
        and not target.obstacle(kernel, dtype or kernel.dtype)
    ]
    return min(
        usable,
        key=lambda kernel: (target.families.index(kernel.family), -kernel.min_architecture),
        default=None,
    )


class PeakProbe:
    """Timed like a contender. Its plan says how many flops or bytes one iteration is."""

    def __init__(self, kernel: Kernel, target: Target) -> None:
        choice, unused = Choice(kernel), Problem(1, 1, 1)
        backend = backend_for(target.device)
        size = max(plan(choice, unused, target).scratch_bytes, 1)
        self._scratch = backend.allocate(size)
        self._scratch.fill(0)
        bound = plan(choice, unused, target, {"scratch": (self._scratch.address, size)})
        self._program = backend.load(bound, kernel.code_files)
        self._program.set_up()
        self.flops: float = bound.flops
        self.bytes: float = bound.bytes

    def sample(self, iterations: int, cold: bool = False) -> Sample:
        return self._program.sample(iterations, False)
