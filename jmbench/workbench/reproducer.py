"""Writes one case of a result file as a C++ program that checks itself and needs no Python."""

import dataclasses
import json
import os
import re
import shlex
import shutil
from pathlib import Path

from jmbench.backends.installed import build_info
from jmbench.conformance.reproducer import write_cell
from jmbench.dtypes import FP8_TYPES
from jmbench.errors import InputError, UnavailableError
from jmbench.kernels import building, custom
from jmbench.kernels.catalogue import Kernel, Recipe, all_kernels
from jmbench.kernels.deferred import require_kernels
from jmbench.kernels.families import EMULATED_AS, recorded_device
from jmbench.kernels.planning import Choice
from jmbench.problem import DEFAULT_OP, Problem
from jmbench.record import Engine, Environment, Record
from jmbench.reports.cells import is_cell
from jmbench.results import load_run, strict_json
from jmbench.runner import parsing
from jmbench.runner.case import settable
from jmbench.toolchain.units import ARCHITECTURES
from jmbench.workbench.starter import TEMPLATES
from jmbench.workloads.gemm import data
from jmbench.workloads.gemm.reference import ACTIVATION_BOUND
from jmbench.workloads.sources import TABLE_BITS


def write_reproducer(file: str, case: str, out: Path) -> list[str]:
    """Returns the commands that build and run it here. Its files name no path of this machine."""
    run = load_run(file)
    record = _find_record(run.results, case, file)
    if os.path.exists(out) and (not out.is_dir() or any(out.iterdir())):  # noqa: PTH110
        raise InputError(f"{out} is not an empty folder")
    if is_cell(record):
        return write_cell(record, run.environment.seed, out)
    kernel = _find_kernel(record, run.environment)
    recipe = kernel.recipe or custom.instance_recipe(kernel)

    built, compiler = build_info(), building.compiler_itself()
    flags = [*shlex.split(f"{built['kernel_flags']} {built['extra_flags']}"), "-Iinclude"]
    try:
        if recipe.users_file:
            flags += ["-iquote", str(_copy_users_sources(kernel, out))]
        if recipe.emulates:
            flags += building.emulation_flags(recipe.emulates, Path("include"))
        _copy_headers(recipe, building.users_sources(kernel), out / "include")
        if kernel.code:
            shutil.copyfile(kernel.code, out / f"kernel{kernel.code.suffix}")
        flags += ["repro.cpp", "-o", "repro"]
        line = f"${{CXX:-icpx}} {shlex.join(flags)}"
        index = kernel.index if recipe.users_file else 0
        files = {
            "repro.cpp": (TEMPLATES / "repro.cpp").read_text(),
            "kernel.cpp": recipe.text,
            "case.hpp": _case_header(record, run.environment, kernel, index),
            "build.sh": f"#!/bin/sh\n{line}\n",
            "versions.json": strict_json(_versions(run.environment), indent=1) + "\n",
            "README.txt": _readme(record, kernel, line),
        }
        for name, text in files.items():
            (out / name).write_text(text)
        (out / "build.sh").chmod(0o755)
    except OSError as error:
        raise InputError(f"cannot write into {out}: {error.strerror or error}") from error
    here = f"${{CXX:-{shlex.join(compiler)}}} {shlex.join(flags)}"
    return [here, building.with_program_variables("./repro")]


def _find_record(records: list[Record], case: str, file: str) -> Record:
    found = [r for r in records if case in (r.case_id, r.name)]
    found = found or [r for r in records if case in r.case_id]
    if len(found) != 1:
        some = ", ".join(record.case_id for record in (found or records)[:5])
        raise InputError(f"{case!r} matches {len(found)} cases of {file}; there are: {some}")
    if is_cell(found[0]):
        return found[0]
    if found[0].engine in (Engine.PEER, None):
        raise InputError(f"{found[0].case_id} ran none of jmbench's kernels")
    if found[0].family == "nvidia" and found[0].engine != Engine.EMULATED:
        raise UnavailableError(
            f"{found[0].case_id}: the SYCL runtime cannot launch on CUDA devices"
        )
    if found[0].op != DEFAULT_OP or found[0].weights or found[0].dtype in FP8_TYPES:
        raise InputError(f"{found[0].case_id}: reproducers are for GEMM without FP8 or --weights")
    return found[0]


def _find_kernel(record: Record, environment: Environment) -> Kernel:
    def named(kernels: list[Kernel]) -> list[Kernel]:
        types = (record.dtype, "fp32") if record.dtype == "tf32" else (record.dtype,)
        wanted = [(record.kernel, record.family, record.engine, dtype) for dtype in types]
        return [
            k for each in wanted for k in kernels if (k.name, k.family, k.engine, k.dtype) == each
        ]

    require_kernels(record.family, record.engine == Engine.EMULATED)
    found = named(all_kernels())
    if not found and (users_file := environment.options.get("kernel_file")):
        family = record.family if record.family in ARCHITECTURES else "amx"
        recipe = custom.file_recipe(Path(users_file), str(family), record.engine == Engine.EMULATED)
        found = named(custom.built_from(recipe))
    if not found:
        raise UnavailableError(f"this build has no kernel {record.kernel} for {record.family}")
    if block := parsing.blockings(record.blocking)[0].get("sg"):
        return custom.with_sub_group_block(Choice(found[0]), block).kernel
    return found[0]


def _copy_users_sources(kernel: Kernel, out: Path) -> Path:
    """Keeps their places relative to each other. Returns the main file's folder, within `out`."""
    sources = building.users_sources(kernel)
    root = Path(os.path.commonpath([source.parent for source in sources]))
    for source in sources:
        copy = out / "source" / source.relative_to(root)
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source, copy)
    return "source" / sources[0].parent.relative_to(root)


def _copy_headers(recipe: Recipe, users_sources: list[Path], out: Path) -> None:
    """Those of jmbench that the kernel includes, at any depth."""
    ours = building.include_dir().resolve()
    stand_ins = []
    if recipe.emulates:  # these stand in for SYCL's own, and no source names them
        shutil.copytree(ours / "software/include", out / "software/include")
        stand_ins = sorted((ours / "software/include").rglob("*.hpp"))
    texts = [(ours, recipe.text.encode())]
    texts += [(path.parent, path.read_bytes()) for path in (*users_sources, *stand_ins)]
    for folder, text in texts:
        for name in re.findall(rb'^\s*#\s*include\s*["<]([^">\n]+)', text, re.M):
            for header in ((place / os.fsdecode(name)).resolve() for place in (folder, ours)):
                if not (header.is_file() and header.is_relative_to(ours)):
                    continue
                if not (copy := out / header.relative_to(ours)).exists():
                    copy.parent.mkdir(parents=True, exist_ok=True)
                    shutil.copyfile(header, copy)
                    texts.append((header.parent, header.read_bytes()))


def _versions(environment: Environment) -> dict[str, object]:
    """Without what would tell of the machine's folders or its name."""
    kept = (
        "jmbench_version",
        "jmbench_commit",
        "compiler",
        "compiler_commit",
        "devices",
        "cpu",
        "os",
    )
    return {name: getattr(environment, name) for name in kept}


def _case_header(record: Record, environment: Environment, kernel: Kernel, index: int) -> str:
    import jinja2

    problem = Problem(**{f.name: getattr(record, f.name) for f in dataclasses.fields(Problem)})
    model = recorded_device(EMULATED_AS[kernel.family]) if kernel.is_emulated else None
    seed = environment.seed
    drivers = (
        each.get("driver") for each in environment.devices if each.get("id") == record.device_id
    )
    template = jinja2.Template((TEMPLATES / "case.hpp.j2").read_text(), keep_trailing_newline=True)
    header: str = template.render(
        problem=problem,
        index=index,
        blocking=settable(kernel, record.blocking),
        model=model,
        on_cpu=":cpu:" in (record.device_id or ""),
        driver=json.dumps(str(next(drivers, None) or "")),
        activation_bound=ACTIVATION_BOUND,
        table_bits=TABLE_BITS,
        data_sets={
            name: [(source.key, source.table.tobytes().hex()) for source in sources(problem, seed)]
            for name, sources in (("exact", data.exact_sources), ("random", data.real_sources))
        },
    )
    return header


def _readme(record: Record, kernel: Kernel, line: str) -> str:
    code = f"kernel{kernel.code.suffix}" if kernel.code else "not kept"
    return f"""Case:    {record.case_id}
Device:  {record.device}
Result:  {record.status}{f": {record.reason}" if record.reason else ""}

Build in this folder, with oneAPI's setvars.sh sourced or CXX set to another SYCL compiler:
  {line}
Run:
  ./repro

It exits 0 if the result is right and 1 if not. ONEAPI_DEVICE_SELECTOR chooses among devices.
The kernel's device code is {code}, and versions.json has the run's compiler and driver.
"""
