"""Submits kernels to the GPUs that jmbench finds, and prints what happened as JSON.

test_stand_in_driver.py starts it on a driver that executes nothing, so no result or time is read.
"""

import dataclasses
import json
import sys

from jmbench.backends import runtime
from jmbench.backends.discovery import backend_for, find_devices
from jmbench.backends.recordings import recorded_device
from jmbench.kernels import contender, peaks
from jmbench.kernels.catalogue import all_kernels
from jmbench.kernels.planning import Choice, plan
from jmbench.kernels.selection import choose
from jmbench.kernels.target import Target
from jmbench.problem import OPS, Problem
from jmbench.workloads import workload_of

GEMM = Problem(512, 512, 64)
OTHER_DEFAULTS = [
    Problem(1, 512, 64),
    Problem(1, 64, 256, weights="q4_0"),
    Problem(256, 64, 256, weights="q4_0"),
    Problem(256, 64, 256, weights="q4_0", activations="q8_1"),
    Problem(16, 64, 256, experts=4, top_k=2),
    Problem(256, 256, 64, op="attention"),
    Problem(1, 256, 64, op="attention"),
]

entries = set()


def noting_entries(*arguments):
    planned = plan(*arguments)
    entries.update(launch.entry for launch in (*planned.setup, *planned.launches))
    return planned


def submit(choice, problem, target):
    case = contender.KernelContender(choice, problem, target)
    terms = case.prepare(workload_of(problem).exact_operands(problem, 0))
    case.sample(3)  # the second launch is one without an event
    if problem is GEMM:
        case.sample(1, cold=True)
    return {"device": target.device.id, "kernel": choice.kernel.name, "note": terms.note}


def problems_for(kernel):
    """One that fills its work-groups, and those that need copies."""
    terms = {"op": kernel.op, "dtype": kernel.dtype, "activations": kernel.activations or None}
    if kernel.op == "grouped_gemm":
        terms["experts"] = 3
    if kernel.op == "attention":
        return [Problem(256, 256, 64, **terms)]
    if kernel.weights:
        formats = [None if each == kernel.dtype else each for each in kernel.weights]
        return [Problem(256, 64, 256, weights=each, **terms) for each in formats]
    ragged = [Problem(33, 35, 37, layout=each, bias=True, **terms) for each in ("nn", "tt")]
    return [Problem(2048, 1024, 64, **terms), *ragged]


def everything(target):
    for kernel in all_kernels():
        if target.obstacle(kernel, kernel.dtype, next(iter(kernel.weights), None)):
            continue
        if kernel.op in OPS:
            yield from (submit(Choice(kernel), each, target) for each in problems_for(kernel))
        else:
            peaks.PeakProbe(kernel, target).sample(3)


def gemm(target):
    yield submit(choose(GEMM, target)[0], GEMM, target)


def defaults(target):
    for problem in (GEMM, *OTHER_DEFAULTS):
        yield submit(choose(problem, target)[0], problem, target)


def oversized_group(target):
    """Within the device's limit, but twice what a kernel with 256 registers may have."""
    choice = choose(GEMM, target)[0]
    planned = plan(choice, GEMM, target)
    planned.launches[-1].group_size *= 2
    backend_for(target.device).load(planned, choice.kernel.code_files).sample(1, False)
    yield {"device": target.device.id, "kernel": choice.kernel.name}


def foreign_tile(target):
    """The card is taken for a PVC. A DG2 has its sub-group size too, but not its tiles."""
    pvc = recorded_device("pvc")
    mistaken = {"architecture": pvc.architecture, "combinations": pvc.combinations}
    yield from gemm(Target(dataclasses.replace(target.device, **mistaken)))


def main(selector, *steps):
    contender.plan = peaks.plan = noting_entries
    # This driver has no timestamps, so its queues must not ask for them.
    open_queue = runtime.open_queue
    runtime.open_queue = lambda device, *_: open_queue(device, "in_order")
    gpus = [device for device in find_devices(selector or None) if device.kind == "gpu"]
    contexts = [backend_for(gpu).queue.sycl_context for gpu in gpus]
    report = {
        "details": [gpu.details for gpu in gpus],
        "cards_in_context": [context.device_count for context in contexts],
    }
    for step in steps:
        try:
            report[step] = [row for gpu in gpus for row in globals()[step](Target(gpu))]
        except RuntimeError as error:
            report[step] = f"refused: {error}"
    print(json.dumps(report | {"entries": sorted(entries)}))


if __name__ == "__main__":
    main(*sys.argv[1:])
