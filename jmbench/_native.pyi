"""The module that sycl_src/binding builds. sycl_src/core/plan.hpp says what each field means."""

from collections.abc import Mapping, Sequence
from enum import Enum
from typing import Any, TypeAlias

_Queue: TypeAlias = Any  # dpctl's capsule
_Shape: TypeAlias = tuple[int, int, int]
_Buffers: TypeAlias = Mapping[str, tuple[int, int]]  # address and bytes, by name

EMULATOR_STATE_BYTES: int

class Type(Enum):
    bf16 = ...
    fp16 = ...
    tf32 = ...
    fp32 = ...
    int8 = ...
    int32 = ...
    e4m3 = ...
    e5m2 = ...

class Weights(Enum):
    plain = ...
    q4_0 = ...
    q4_1 = ...
    q5_0 = ...
    q5_1 = ...
    q8_0 = ...
    q2_k = ...
    q3_k = ...
    q4_k = ...
    q5_k = ...
    q6_k = ...
    mxfp8 = ...
    mxfp4 = ...
    nvfp4 = ...
    e4m3 = ...
    e5m2 = ...

class Epilogue(Enum):
    none = ...
    gelu = ...
    gelu_erf = ...
    relu = ...
    silu = ...

class Role(Enum):
    candidate = ...
    portable = ...
    baseline = ...

class Resizing(Enum):
    none = ...
    m_and_n = ...
    any = ...

class Problem:
    def __init__(
        self,
        m: int,
        n: int,
        k: int,
        batch: int,
        a_batch: int,
        b_batch: int,
        a_transposed: bool,
        b_transposed: bool,
        bias: bool,
        epilogue: Epilogue,
        out_type: Type,
        weights: Weights = ...,
        causal: bool = False,
        causal_end: bool = False,
        window: int = 0,
        scale: float = 0,
    ) -> None: ...

class Device:
    def __init__(self, compute_units: int, max_group_size: int, local_bytes: int) -> None: ...

class Launch:
    entry: str
    groups: int
    group_size: int
    local_bytes: int
    cluster: int
    starts_early: bool
    args: bytes

class DirectLaunch:
    def __init__(self, queue: _Queue, launch: Launch, spirv: bytes, /) -> None: ...

class TensorMap:
    target: int
    source: int
    element_bytes: int
    extents: list[int]
    box: list[int]
    stride_bytes: list[int]

class Plan:
    refusal: str
    blocking: dict[str, int]
    weights_bytes: int
    scratch_bytes: int
    setup: list[Launch]
    launches: list[Launch]
    flops: float
    bytes: float
    tensor_maps: list[TensorMap]

class Knob:
    name: str
    preferred: int
    candidates: list[int]

class KernelInfo:
    name: str
    summary: str
    op: str
    family: str
    engine: str
    dtype: Type
    weights: list[Weights]
    tile: _Shape
    sub_group_block: _Shape
    knobs: list[Knob]
    min_architecture: int
    max_architecture: int
    entry: str
    role: Role
    resizing: Resizing
    multiplies_as: Type | None
    out_type: Type | None
    activations: str
    header: str
    type: str
    caveat: str
    fall_back_knob: str
    typical: _Shape
    def plan(
        self,
        problem: Problem,
        device: Device,
        preferred: Mapping[str, int],
        fixed: Mapping[str, int],
        buffers: _Buffers,
        /,
    ) -> Plan: ...

class Features:
    has_intel_extension: bool
    has_vnni: bool
    has_prefetch: bool
    has_checked_access: bool
    least_lanes: int
    most_lanes: int

def features_of(family: str, /) -> Features: ...
def load_kernels(path: str, /) -> list[KernelInfo]: ...
def emulator_state(buffers: _Buffers, /) -> bytes: ...
def describe_breach(state: bytes, family: str, /) -> bytes: ...
def matrix_combinations(queue: _Queue, /) -> list[dict[str, Any]]: ...
def architecture(queue: _Queue, /) -> str: ...
def intel_gpu_facts(queue: _Queue, /) -> dict[str, Any]: ...
def compile(queue: _Queue, launch: Launch, /) -> None: ...
def copy(queue: _Queue, to: int, source: int, size: int, /) -> None: ...
def time_launches(
    queue: _Queue, launches: Sequence[Launch | DirectLaunch], iterations: int, /
) -> tuple[float, float]: ...
def sweep_host_caches(address: int, size: int, threads: int, /) -> None: ...
