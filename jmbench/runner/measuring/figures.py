"""Turns samples into a record's figures, and refuses those that no hardware could give."""

import dataclasses
import statistics
from collections.abc import Sequence

from jmbench.backends.device import Device
from jmbench.dtypes import ELEMENT_BYTES
from jmbench.problem import Problem
from jmbench.record import MOST_DISTURBANCE, OVER_PEAK, Record, Status
from jmbench.runner.case import Case
from jmbench.runner.measuring.statistics import summarise
from jmbench.workloads import bytes_moved, workload_of

# Upper bounds on what one compute unit does: flops in a clock on 16-bit operands, and GHz.
CPU_MATRIX_FLOPS, CPU_VECTOR_FLOPS, CPU_GHZ = 1024, 128, 6.0
BLACKWELL_FLOPS, NVIDIA_FLOPS, NVIDIA_GHZ = 8192, 4096, 3.0
OTHER_GPU_FLOPS, OTHER_GPU_GHZ = 512, 3.5
EIGHT_BIT_SPEED_UP = 4


def with_figures(case: Case, processes: Sequence[Record]) -> Record:
    """Joins what each process measured of a case that went well in all of them."""
    first = processes[0]
    if not first.samples_ms:
        return first
    timing = summarise([record.samples_ms or [] for record in processes])
    ms = timing["ms_per_iteration"]
    ceiling = ceiling_tflops(case.target.device, case.problem)
    flops = workload_of(case.problem).flops(case.problem)
    if flops > ceiling * 1e9 * ms:
        return case.record(
            Status.FAILED,
            reason=f"{ms:.3g} ms is above the hardware's peak of at most {ceiling:.0f} TFLOP/s: "
            "the clock is wrong or the work was not done",
            blocking=first.blocking,
        )
    iterations = sum(record.iterations or 0 for record in processes)
    stops = {record.stopped_by for record in processes}
    # A few disturbed processes only widen the interval; it takes half of them to mislead.
    typical = sorted(processes, key=lambda record: record.disturbance or 0)[len(processes) // 2]
    is_disturbed = (typical.disturbance or 0) > MOST_DISTURBANCE
    timing["noisy"] = is_disturbed or timing["noisy"]
    record = dataclasses.replace(
        first,
        **timing,
        iterations=iterations,
        wall_ms=sum((r.wall_ms or 0) * (r.iterations or 0) for r in processes) / iterations,
        stopped_by="budget" if "budget" in stops else first.stopped_by,
        tflops=flops / ms / 1e9,
        gbps=bytes_moved(case.problem) / ms / 1e6,
        peak_tflops=_median([record.peak_tflops for record in processes]),
        peak_gbps=_median([record.peak_gbps for record in processes]),
        launch_ms=_median([record.launch_ms for record in processes]),
        yardstick_gflops=[each for r in processes for each in r.yardstick_gflops or []] or None,
        round_medians_ms=[each for r in processes for each in r.round_medians_ms or []] or None,
        disturbance=typical.disturbance,
        disturbed_by=typical.disturbed_by if is_disturbed else None,
        throttling=next(filter(None, (record.throttling for record in processes)), None),
    )
    return _on_roofline(record)


def ceiling_tflops(device: Device, problem: Problem) -> float:
    """A bound from the data sheets: a peak measured on a busy machine could be too low."""
    if device.kind == "cpu":
        per_clock = CPU_MATRIX_FLOPS if device.combinations else CPU_VECTOR_FLOPS
        ghz = CPU_GHZ
    elif device.is_cuda:
        per_clock = BLACKWELL_FLOPS if "sm_10" in device.architecture else NVIDIA_FLOPS
        ghz = NVIDIA_GHZ
    else:
        per_clock, ghz = OTHER_GPU_FLOPS, OTHER_GPU_GHZ
    if ELEMENT_BYTES[problem.dtype] == 1:
        per_clock *= EIGHT_BIT_SPEED_UP
    return device.compute_units * per_clock * ghz / 1e3


def _on_roofline(record: Record) -> Record:
    if (record.launch_ms or 0) > (record.ms_per_iteration or 0) / 2:
        record = dataclasses.replace(record, bound_by="launch")
    if not (record.tflops and record.gbps and record.peak_tflops):
        return record
    fraction = record.tflops / record.peak_tflops
    if fraction > 1:
        return dataclasses.replace(record, note="; ".join(filter(None, (record.note, OVER_PEAK))))
    bound_by = record.bound_by
    if record.peak_gbps and not bound_by:
        bound_by = "memory" if record.gbps / record.peak_gbps > fraction else "compute"
    return dataclasses.replace(record, peak_fraction=fraction, bound_by=bound_by)


def _median(values: list[float | None]) -> float | None:
    known = [value for value in values if value]
    return statistics.median(known) if known else None
