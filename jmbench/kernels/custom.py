"""Kernels that are compiled on demand: a user's own, and ours at another sub-group block."""

import contextlib
import dataclasses
import os
from collections.abc import Sequence
from pathlib import Path

from jmbench.backends.device import Tile
from jmbench.errors import InputError, UnavailableError, UnsupportedError
from jmbench.kernels import plain
from jmbench.kernels.building import CompileError, build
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
    if plain.is_plain(path):
        if not emulated and family not in SPIRV_FAMILIES:
            raise UnsupportedError(
                f"{path.name} has a plain function, which needs a SYCL queue, and the SYCL runtime "
                f"has none for {family}; use --emulate {family}, or start from `new-kernel`"
            )
        text = plain.unit_text(path, family, emulated)
        return Recipe(text, path, is_plain=True, emulates=family if emulated else None)
    text = target_tiles(family, emulated) + includes([path.name])
    return Recipe(text, path, cuda_architecture(family, emulated, "sm_90" in architecture))


def instance_recipe(kernel: Kernel, sub_group_block: Tile | None = None) -> Recipe:
    """One shipped kernel alone."""
    is_hoppers = kernel.max_architecture == HOPPER
    picked = kernel.type
    if sub_group_block:
        m, n, k = sub_group_block
        picked = f"AtSubGroupBlock<{picked}, Shape{{{m}, {n}, {k}}}>::Type"
    tiles = target_tiles(kernel.family, kernel.is_emulated) if "TargetTiles" in picked else ""
    return Recipe(
        f"{tiles}{includes(['core/on_demand.hpp', kernel.header])}"
        f"namespace jm {{\nusing Picked = {picked};\n}}\n\nJM_EXPORT_ONE_KERNEL(jm::Picked)\n",
        cuda_architecture=cuda_architecture(kernel.family, kernel.is_emulated, is_hoppers),
        title="a kernel for that sub-group block",
    )


def kernels_in(path: Path, target: Target) -> list[Kernel]:
    emulated = bool(target.emulate) or target.family is None
    return built_from(
        file_recipe(path, target.family or "amx", emulated, target.model.architecture)
    )


def built_from(recipe: Recipe) -> list[Kernel]:
    return [plain.with_earned_engine(k) if k.is_plain else k for k in build(recipe)]


def target_for_file(path: Path, target: Target) -> Target:
    """Without matrix hardware, a kernel that is written in tiles is emulated."""
    if target.family is None and any(k.is_emulated for k in kernels_in(path, target)):
        return Target(target.device, "amx")
    return target


def problem_defaults(path: Path, targets: Sequence[Target]) -> dict[str, str | None]:
    """A plain function has the types of its signature, and no epilogue."""
    for target in targets:
        with contextlib.suppress(UnsupportedError):
            for kernel in kernels_in(path, target):
                if kernel.is_plain:
                    types = {"dtype": kernel.dtype, "out_dtype": kernel.out_dtype}
                    return {"op": kernel.op, **types, "epilogue": "none"}
            break
    return {}


def choose_from_file(path: Path, problem: Problem, target: Target) -> list[Choice]:
    found = kernels_in(path, target)
    if not (kernels := [kernel for kernel in found if kernel.op == problem.op]):
        ops = " and ".join(dict.fromkeys(kernel.op for kernel in found))
        raise UnsupportedError(f"{path.name} has no kernel for {problem.op}, only for {ops}")
    if usable := [kernel for kernel in kernels if not target.obstacle_to(kernel, problem)]:
        return [Choice(kernel) for kernel in usable]
    nearest = nearest_instance(kernels, problem, target)
    obstacle = target.obstacle_to(nearest, problem)
    raise UnsupportedError(f"{nearest.name} cannot run on {target.label}: {obstacle}")


def with_sub_group_block(choice: Choice, block: Tile) -> Choice:
    kernel = choice.kernel
    if kernel.sub_group_block == block:
        return dataclasses.replace(choice, fixes_sub_group_block=True)
    if not kernel.can_be_resized or kernel.sub_group_block is None:
        raise InputError(f"--blocking: {kernel.name} cannot be given another sg")
    keeps_k = kernel.resizing == Resizing.M_AND_N
    unit, built = kernel.tile or (1, 16, 16), kernel.sub_group_block
    is_whole = all(size % step == 0 for size, step in zip(block, unit, strict=True))
    invalid = f"--blocking: sg={shape_text(block)} is not valid for {kernel.name}"
    if not is_whole or max(block) > LARGEST_SUB_GROUP_BLOCK or (keeps_k and block[2] != built[2]):
        depth = f", with a K of {built[2]}" if keeps_k else ""
        raise InputError(
            f"{invalid}; choose multiples of {shape_text(unit)} up to {LARGEST_SUB_GROUP_BLOCK}"
            f"{depth}, such as the built {shape_text(built)}"
        )
    # A tuned work-group block need not be whole new sub-group blocks.
    preferred = {name: value for name, value in choice.preferred.items() if name[:3] != "wg_"}
    try:
        (resized,) = build(instance_recipe(kernel, block))
    except CompileError as error:
        if not error.broken_rule:
            raise
        raise InputError(
            f"{invalid}; {error.broken_rule}, as in the built {shape_text(built)}"
        ) from error
    return Choice(resized, preferred, fixes_sub_group_block=True)


def cuda_architecture(family: str, emulated: bool, for_hopper: bool) -> str | None:
    """sm_80's PTX runs on every later card, and sm_90a's on Hopper alone."""
    if family == "cdna" and not emulated:
        raise UnavailableError(
            "kernels for cdna hardware are compiled only with jmbench itself; "
            "--emulate cdna builds on demand"
        )
    if family != "nvidia" or emulated:
        return None
    return "sm_90a" if for_hopper else "sm_80"
