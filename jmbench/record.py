"""What a run leaves behind: one Record per case, and the Environment they share."""

from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any


class Engine(StrEnum):
    """What did the multiplying."""

    JOINT_MATRIX = "joint_matrix"
    NATIVE = "native"  # the matrix unit, by the vendor's own instructions
    SIMD = "simd"  # the vector unit
    EMULATED = "emulated"
    PEER = "peer"


class Status(StrEnum):
    PASSED = "passed"
    FAILED = "failed"  # a wrong result
    CRASHED = "crashed"
    TIMEOUT = "timeout"
    SKIPPED = "skipped"
    UNCHECKED = "unchecked"


FAULTS = (Status.FAILED, Status.CRASHED, Status.TIMEOUT)
SUCCESSES = (Status.PASSED, Status.UNCHECKED)
CONFORM, TILE = "conform", "tile"  # the `op` of a cell

ONLY_LISTED = "only listed"  # the reason that --list gives
MOST_DISTURBANCE = 0.1  # beyond this, a time says more about the machine than about the case
OVER_PEAK = "no share of the peak: it beat the probe, which was disturbed or uses another unit"


@dataclass(frozen=True, kw_only=True)
class Record:
    """One kernel or peer on one problem and device. None means that a field does not apply."""

    case_id: str  # stable from run to run: problem/device_id/kernel, then any variation
    op: str = "gemm"
    name: str | None = None
    m: int
    n: int
    k: int
    batch: int = 1
    broadcast: str = "none"
    dtype: str = "bf16"
    out_dtype: str = "fp32"
    weights: str | None = None
    layout: str = "nn"
    epilogue: str = "gelu"
    bias: bool = False
    heads: int = 1  # attention: m queries, n keys, head size k; batch includes the heads
    causal: bool = False
    causal_end: bool = False  # the mask is aligned to the last key
    kv_heads: int | None = None  # if there are fewer than `heads`
    window: int | None = None
    scale: float | None = None  # of the scores, if not 1 / sqrt(k)
    experts: int | None = None  # grouped GEMM: each of m tokens goes to top_k of these
    top_k: int | None = None
    group_sizes: str | None = None  # such as 3+0+5, if a file gave them
    activations: str | None = None
    count: int | None = None  # in one pass of a model over `tokens` tokens
    tokens: int | None = None

    device: str | None = None  # the model's name
    device_id: str | None = None  # what --device takes, such as opencl:cpu:0
    family: str | None = None
    kernel: str | None = None
    engine: str | None = None  # an Engine, unless a newer jmbench wrote it
    tile: str | None = None
    blocking: str | None = None
    tuned: bool = False  # the kernel or its blocking came from the user's tuning file
    cache: str = "hot"
    usm: str | None = None
    note: str | None = None  # where the terms differ from those asked for

    status: Status
    reason: str | None = None
    reproduce: str | None = None  # a command that repeats a fault
    max_abs_error: float | None = None
    nmse: float | None = None  # normalised mean squared error, for low-bit problems
    checked_launches: int | None = None  # how many single launches were checked

    ms_per_iteration: float | None = None  # the median of samples_ms
    samples_ms: list[float] | None = None
    process_medians_ms: list[float] | None = None  # one for each fresh process
    clock: str | None = None  # device or host
    round_medians_ms: list[list[float]] | None = None  # for each process, each round's median
    round_clock: str | None = None  # the one that all cases of those rounds have
    disturbance: float | None = None  # the share of the time that a thread was kept off its core
    disturbed_by: str | None = None
    yardstick: str | None = None  # fixed work that a repeated CPU case was timed beside
    yardstick_gflops: list[float] | None = None  # its speed in each process
    ci_low_ms: float | None = None  # the median's 95% confidence interval
    ci_high_ms: float | None = None
    min_ms: float | None = None
    spread: float | None = None  # interquartile range over median
    noisy: bool | None = None
    stopped_by: str | None = None  # interval, budget or iterations
    wall_ms: float | None = None
    iterations: int | None = None
    tflops: float | None = None
    gbps: float | None = None
    pack_ms: float | None = None
    jit_ms: float | None = None
    workspace_bytes: int | None = None  # the device memory a kernel needs besides its operands
    clock_mhz: float | None = None
    throttling: str | None = None

    peak_tflops: float | None = None  # the device's measured ceiling for this type
    peak_gbps: float | None = None
    peak_fraction: float | None = None  # tflops over peak_tflops
    launch_ms: float | None = None  # the measured time of an empty launch on the device
    bound_by: str | None = None  # compute, memory or launch

    # Of a cell, from `conform` or `tiles`: its rows and its column in the grid.
    combinations: list[str] | None = None
    feature: str | None = None
    latency_ns: float | None = None  # of one mad that waits for the one before

    base: dict[str, Any] | None = None  # under --against, the other side's record of this case

    extra: dict[str, Any] = field(default_factory=dict)  # fields this version does not know

    @property
    def problem_id(self) -> tuple[object, ...]:
        """Equal for records that did the same work under the same terms, on any device."""
        shape = (self.op, self.name, self.m, self.n, self.k, self.batch, self.broadcast)
        types = (self.dtype, self.out_dtype, self.weights, self.layout, self.epilogue, self.bias)
        mask = (self.heads, self.kv_heads, self.causal, self.causal_end, self.window, self.scale)
        groups = (self.experts, self.top_k, self.group_sizes)
        return (*shape, *types, self.activations, *mask, *groups, self.tokens, self.cache)


@dataclass(frozen=True, kw_only=True)
class Environment:
    """Everything outside the cases that could change a figure."""

    run_id: str = ""
    time: str = ""  # UTC, ISO 8601
    command: str = ""
    options: dict[str, Any] = field(default_factory=dict)  # as keywords of jmbench.run
    seed: int = 0
    tags: dict[str, str] = field(default_factory=dict)
    jmbench_version: str = ""
    jmbench_commit: str | None = None
    compiler: str | None = None
    compiler_commit: str | None = None
    compiler_flags: str | None = None
    sycl_library: str | None = None  # the path of the libsycl that was really loaded
    devices: list[dict[str, Any]] = field(default_factory=list)  # id, name, driver, runtime, ...
    host: str | None = None  # the machine's name, or JMBENCH_HOST
    cpu: str | None = None
    threads: int | None = None
    os: str | None = None
    python: str | None = None
    packages: dict[str, str] = field(default_factory=dict)
    variables: dict[str, str] = field(default_factory=dict)
    base: dict[str, Any] | None = None  # under --against, the other side's environment
    extra: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Run:
    """The content of one result file."""

    environment: Environment
    results: list[Record]

    @property
    def exit_status(self) -> int:
        statuses = {record.status for record in self.results}
        if statuses.intersection(FAULTS):
            return 1
        return 0 if statuses - {Status.SKIPPED} else 3
