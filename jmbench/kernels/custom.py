"""Kernels that are compiled on demand: a user's own, and ours at another sub-group block."""

import dataclasses
import os
from pathlib import Path

from jmbench.backends.device import Tile
from jmbench.errors import InputError, UnavailableError, UnsupportedError
from jmbench.kernels.building import build
from jmbench.kernels.catalogue import Kernel, Recipe, Resizing, shape_text
from jmbench.kernels.planning import Choice
from jmbench.kernels.selection import nearest_instance
from jmbench.kernels.target import Target
from jmbench.problem import Problem
from jmbench.toolchain.units import includes, target_tiles

SPIRV_FAMILIES = ("amx", "pvc", "bmg", "dg2")
LARGEST_SUB_GROUP_BLOCK = 256
HOPPER = 90


def file_recipe(path: Path, family: str, emulated: bool, architecture: str = "") -> Recipe:
    if not os.path.isfile(path):  # noqa: PTH113 (Path.is_file raises on too long a name)
        raise InputError(f"--kernel-file: there is no file {path}")
    if set(path.name) & set('"\n'):
        raise InputError(f"--kernel-file: C++ cannot include a file named {path.name!r}")
    text = target_tiles(family, emulated) + includes([path.name])
    return Recipe(text, path, _cuda_architecture(family, emulated, "sm_90" in architecture))


def instance_recipe(kernel: Kernel, sub_group_block: Tile | None = None) -> Recipe:
    """One shipped kernel alone."""
    is_hoppers = kernel.max_architecture == HOPPER
    picked = f"std::tuple_element_t<{kernel.index}, ListedKernels>"
    if sub_group_block:
        m, n, k = sub_group_block
        picked = f"jm::AtSubGroupBlock<{picked}, jm::Shape{{{m}, {n}, {k}}}>::Type"
    return Recipe(
        includes(["core/on_demand.hpp", f"units/{kernel.library.stem}.cpp"])
        + f"JM_EXPORT_ONE_KERNEL({picked})\n",
        cuda_architecture=_cuda_architecture(kernel.family, kernel.is_emulated, is_hoppers),
    )


def target_for_file(path: Path, target: Target) -> Target:
    """Without matrix hardware, a kernel that is written in tiles is emulated."""
    if target.family is None and any(k.is_emulated for k in _kernels_in(path, target)):
        return Target(target.device, "amx")
    return target


def choose_from_file(path: Path, problem: Problem, target: Target) -> list[Choice]:
    found = _kernels_in(path, target)
    if not (kernels := [kernel for kernel in found if kernel.op == problem.op]):
        ops = " and ".join(dict.fromkeys(kernel.op for kernel in found))
        raise UnsupportedError(f"{path.name} has no kernel for {problem.op}, only for {ops}")
    if usable := [
        kernel for kernel in kernels if not target.obstacle(kernel, problem.dtype, problem.weights)
    ]:
        return [Choice(kernel) for kernel in usable]
    nearest = nearest_instance(kernels, problem, target)
    obstacle = target.obstacle(nearest, problem.dtype, problem.weights)
    raise UnsupportedError(f"{nearest.name} cannot run on {target.label}: {obstacle}")


def with_sub_group_block(choice: Choice, block: Tile) -> Choice:
    kernel = choice.kernel
    if kernel.sub_group_block == block:
        return dataclasses.replace(choice, fixes_sub_group_block=True)
    if kernel.resizing == Resizing.NONE or kernel.recipe or kernel.sub_group_block is None:
        raise InputError(f"--blocking: {kernel.name} cannot be given another sg")
    keeps_k = kernel.resizing == Resizing.M_AND_N
    unit, built = kernel.tile or (1, 16, 16), kernel.sub_group_block
    is_whole = all(size % step == 0 for size, step in zip(block, unit, strict=True))
    if not is_whole or max(block) > LARGEST_SUB_GROUP_BLOCK or (keeps_k and block[2] != built[2]):
        depth = f", with a K of {built[2]}" if keeps_k else ""
        raise InputError(
            f"--blocking: sg={shape_text(block)} is not valid for {kernel.name}; choose "
            f"multiples of {shape_text(unit)} up to {LARGEST_SUB_GROUP_BLOCK}{depth}, "
            f"such as the built {shape_text(built)}"
        )
    # A tuned work-group block need not be whole new sub-group blocks.
    preferred = {name: value for name, value in choice.preferred.items() if name[:3] != "wg_"}
    return Choice(build(instance_recipe(kernel, block))[0], preferred, fixes_sub_group_block=True)


def _kernels_in(path: Path, target: Target) -> list[Kernel]:
    emulated = bool(target.emulate) or target.family is None
    return build(file_recipe(path, target.family or "amx", emulated, target.model.architecture))


def _cuda_architecture(family: str, emulated: bool, for_hopper: bool) -> str | None:
    """sm_80's PTX runs on every later card, and sm_90a's on Hopper alone."""
    if family == "cdna" and not emulated:
        raise UnavailableError(
            "kernels for cdna hardware are compiled only with jmbench itself; "
            "--emulate cdna builds on demand"
        )
    if family != "nvidia" or emulated:
        return None
    return "sm_90a" if for_hopper else "sm_80"
