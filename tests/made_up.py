"""Made-up records and runs for the tests of reports."""

import statistics

from jmbench.record import Environment, Record, Run

AWKWARD_NAMES = ["<script>", "=1+1", "a,b", 'a"b', "a|b*c*", "\x1b[31mred\x07", "two\nlines"]


def record(ms=1.0, *, size=512, kernel="amx", **fields):
    """`ms` is one time, a list of process medians, or None."""
    medians = [ms] if isinstance(ms, float | int) else ms
    device_id = fields.get("device_id", "opencl:cpu:0")
    defaults = {
        "case_id": f"gemm-{size}x{size}x{size}-bf16-fp32-nn-gelu/{device_id}/{kernel}",
        "device": "Xeon",
        "device_id": device_id,
        "engine": "joint_matrix",
        "status": "passed",
    }
    if medians:
        median = statistics.median(medians)
        defaults |= {
            "ms_per_iteration": median,
            "samples_ms": [each * scale for each in medians for scale in (0.99, 1, 1.01) * 2],
            "process_medians_ms": medians,
            "ci_low_ms": median * 0.99,
            "ci_high_ms": median * 1.01,
            "iterations": 30,
            "tflops": 2 * size**3 / median / 1e9,
            "gbps": 8 * size**2 / median / 1e6,
        }
    return Record(**{"m": size, "n": size, "k": size, "kernel": kernel} | defaults | fields)


def peer(ms=1.0, *, kernel="torch", **fields):
    return record(ms, kernel=kernel, engine="peer", **fields)


def run(*records, day=1, **fields):
    defaults = {"run_id": f"run{day}", "time": f"2026-03-{day:02}T10:00:00Z", "compiler": "icpx 1"}
    return Run(Environment(**defaults | fields), list(records))
