"""Devices and kernels as rows, for `jmbench devices` and `jmbench kernels`."""

import dataclasses
from pathlib import Path
from typing import Any

from jmbench.backends import advice
from jmbench.backends.discovery import all_devices
from jmbench.kernels.catalogue import Kernel, all_kernels, shape_text
from jmbench.kernels.custom import kernels_in
from jmbench.kernels.families import family_of
from jmbench.kernels.planning import Choice, sizing
from jmbench.kernels.selection import nearest_instance
from jmbench.kernels.target import Target
from jmbench.problem import OPS, Problem
from jmbench.record import Engine


def device_rows() -> list[dict[str, Any]]:
    rows = []
    for device in all_devices():
        row = dataclasses.asdict(device)
        row["family"] = family_of(device)
        row["remarks"] = (
            advice.about(device) if device.combinations else [advice.why_no_tiles(device)]
        )
        row["combinations"] = [
            {"shape": each.shape, **dataclasses.asdict(each)} for each in device.combinations
        ]
        rows.append(row)
    return rows


def kernel_rows() -> list[dict[str, Any]]:
    rows = []
    for name, instances in _by_name(all_kernels()).items():
        first = min(instances, key=lambda kernel: kernel.engine == Engine.EMULATED)
        rows.append(
            {
                "kernel": name,
                "summary": first.summary,
                "op": first.op,
                "engine": str(first.engine),
                "families": list(dict.fromkeys(kernel.family for kernel in instances)),
                "dtypes": list(dict.fromkeys(kernel.dtype for kernel in instances)),
                "weights": list(dict.fromkeys(w for kernel in instances for w in kernel.weights)),
                "instances": [_instance_row(kernel) for kernel in instances],
            }
        )
    return rows


def reason_rows(
    problem: Problem, target: Target, users_file: str | None = None
) -> list[dict[str, Any]]:
    rows, terms = [], (problem.shape, problem.dtype, problem.weights, problem.layout)
    kernels = kernels_in(Path(users_file), target) if users_file else all_kernels()
    for name, instances in _by_name(kernels).items():
        if instances[0].op != problem.op:
            continue
        kernel = nearest_instance(instances, problem, target)
        reason = (
            target.obstacle_to(kernel, problem) or sizing(Choice(kernel), problem, target).refusal
        )
        rows.append(
            {
                "problem": " ".join(filter(None, terms)),
                "device": target.label,
                "kernel": name,
                "can_run": not reason,
                "reason": reason or None,
            }
        )
    return rows


def _by_name(kernels: list[Kernel]) -> dict[str, list[Kernel]]:
    instances: dict[str, list[Kernel]] = {}
    for kernel in sorted(kernels, key=lambda kernel: kernel.name):
        if kernel.op in OPS:
            instances.setdefault(kernel.name, []).append(kernel)
    return instances


def _instance_row(kernel: Kernel) -> dict[str, Any]:
    return {
        "family": kernel.family,
        "engine": str(kernel.engine),
        "dtype": kernel.dtype,
        "weights": list(kernel.weights),
        "tile": shape_text(kernel.tile),
        "sg": shape_text(kernel.sub_group_block),
        "knobs": {name: knob.preferred for name, knob in kernel.knobs.items()},
    }
