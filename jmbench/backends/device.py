"""A device as plain data, and what a backend must be able to do with one."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

from jmbench.backends import native
from jmbench.contender import Array, Sample
from jmbench.dtypes import FORMATS

Tile = tuple[int, int, int]

LEAST_FLUSH_BYTES = 256 << 20  # a driver may report a smaller cache than there is


@dataclass(frozen=True, kw_only=True)
class Combination:
    """One row of `matrix_combinations`. A size of 0 means any size up to the maximum."""

    max_msize: int = 0
    max_nsize: int = 0
    max_ksize: int = 0
    msize: int = 0
    nsize: int = 0
    ksize: int = 0
    atype: str
    btype: str
    ctype: str
    dtype: str

    @property
    def _axes(self) -> tuple[tuple[int, int], ...]:
        return (
            (self.msize, self.max_msize),
            (self.nsize, self.max_nsize),
            (self.ksize, self.max_ksize),
        )

    def allows(self, tile: Tile, operand_type: str) -> bool:
        accumulator = FORMATS[operand_type].accumulator
        types = (operand_type, operand_type, accumulator, accumulator)
        return self.types == types and all(
            size == exact if exact else size <= most
            for size, (exact, most) in zip(tile, self._axes, strict=True)
        )

    @property
    def shape(self) -> str:
        return "x".join(str(exact) if exact else f"(1..{most})" for exact, most in self._axes)

    @property
    def largest(self) -> Tile:
        m, n, k = (exact or most for exact, most in self._axes)
        return m, n, k

    @property
    def types(self) -> tuple[str, str, str, str]:
        return self.atype, self.btype, self.ctype, self.dtype

    @property
    def label(self) -> str:
        return f"{','.join(self.types)} {self.shape}"


@dataclass(frozen=True, kw_only=True)
class Device:
    id: str  # what --device takes: opencl:cpu:0, level_zero:gpu:1, cuda:0
    name: str
    kind: str  # cpu or gpu
    architecture: str  # SYCL's name for it: intel_cpu_spr, nvidia_gpu_sm_90
    combinations: tuple[Combination, ...] = ()
    driver: str = ""
    runtime: str = ""
    compute_units: int = 1
    max_group_size: int = 1
    local_bytes: int = 0
    memory_bytes: int = 0
    max_allocation_bytes: int = 0
    cache_bytes: int = 0  # of the last level
    sub_group_sizes: tuple[int, ...] = ()
    vector_units: tuple[str, ...] = ()  # a CPU's, fastest first: avx512_bf16, avx512, avx2
    launches_directly: bool = False  # from SPIR-V, as the runtime does not know its tiles
    details: dict[str, Any] = field(default_factory=dict, compare=False)  # kept in result files

    @property
    def is_cuda(self) -> bool:
        return self.id.startswith("cuda:")

    @property
    def is_intel_gpu(self) -> bool:
        """Even if the runtime has no name for its architecture."""
        return self.kind == "gpu" and (
            self.architecture.startswith("intel_gpu") or self.name.startswith("Intel")
        )

    @property
    def label(self) -> str:
        return f"{self.id} ({self.name})"

    @property
    def cache_flush_bytes(self) -> int:
        """Writing this much empties its caches."""
        return max(2 * self.cache_bytes, LEAST_FLUSH_BYTES)


class Buffer(Protocol):
    """Device memory that starts on a 256-byte boundary, and is freed with this object."""

    @property
    def address(self) -> int: ...

    def write(self, data: Array, offset: int = 0) -> None:
        """Copies a flat array of bytes in."""

    def read(self, offset: int = 0, size: int | None = None) -> Array:
        """A copy of a part, by default all of it, as a flat array of bytes."""

    def fill(self, byte: int) -> None: ...


class Program(Protocol):
    """A plan, compiled and bound to its buffers."""

    def set_up(self) -> float:
        """Runs the set-up launches, and returns their milliseconds."""

    def sample(self, iterations: int, cold: bool) -> Sample: ...


class Backend(Protocol):
    """Executes plans. It knows no kernel."""

    def allocate(self, size: int) -> Buffer: ...

    def load(self, plan: "native.Plan", code_files: Sequence[Path]) -> Program:
        """`plan` is the module's Plan; `code_files` are the paths of its library's device code."""

    def conditions(self) -> tuple[float | None, str | None]:
        """The clock in MHz and the reasons for throttling, as far as they can be read."""
