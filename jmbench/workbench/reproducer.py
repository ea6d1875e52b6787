"""Writes one case of a result file as a C++ program that checks itself and needs no Python."""

import dataclasses
import json
import os
import shlex
import shutil
from pathlib import Path

from jmbench.backends import runtime
from jmbench.backends.installed import build_info
from jmbench.conformance.reproducer import write_cell
from jmbench.dtypes import FP8_TYPES
from jmbench.errors import InputError, UnavailableError
from jmbench.kernels import building, custom
from jmbench.kernels.catalogue import Kernel, all_kernels
from jmbench.kernels.deferred import require_kernels
from jmbench.kernels.families import EMULATED_AS, recorded_device
from jmbench.kernels.planning import Choice
from jmbench.problem import DEFAULT_OP, Problem
from jmbench.record import Engine, Environment, Record
from jmbench.reports.cells import is_cell
from jmbench.results import flat_fields, load_run, strict_json
from jmbench.runner import parsing
from jmbench.runner.case import settable
from jmbench.toolchain.units import ARCHITECTURES
from jmbench.workbench.starter import TEMPLATES
from jmbench.workloads.gemm import data
from jmbench.workloads.gemm.reference import ACTIVATION_BOUND
from jmbench.workloads.sources import TABLE_BITS


def write_reproducer(file: str, case: str, out: Path) -> list[str]:
    """Returns the commands that build and run it, in `out`."""
    run = load_run(file)
    record = _find_record(run.results, case, file)
    if os.path.exists(out) and (not out.is_dir() or any(out.iterdir())):  # noqa: PTH110
        raise InputError(f"{out} is not an empty folder")
    if is_cell(record):
        return write_cell(record, run.environment.seed, out)
    kernel = _find_kernel(record, run.environment)
    recipe = kernel.recipe or custom.instance_recipe(kernel)

    sycl_libraries = Path(build_info()["sycl_library"]).parent
    command = [*building.compiler_command(), f"-Wl,-rpath,{sycl_libraries}", "-Iinclude"]
    try:
        shutil.copytree(building.include_dir(), out / "include")
        shutil.copytree(kernel.library.with_suffix(""), out / "device_code")
        if recipe.users_file:
            command += ["-iquote", str(_copy_users_sources(kernel, out))]
        if recipe.emulates:
            command += building.emulation_flags(recipe.emulates, Path("include"))
        line = shlex.join([*command, "repro.cpp", "kernel.cpp", "-o", "repro"])
        index = kernel.index if recipe.users_file else 0
        files = {
            "repro.cpp": (TEMPLATES / "repro.cpp").read_text(),
            "kernel.cpp": recipe.text,
            "case.hpp": _case_header(record, run.environment.seed, kernel, index),
            "build.sh": f"#!/bin/sh\n{line}\n",
            "versions.json": strict_json(flat_fields(run.environment), indent=1) + "\n",
            "README.txt": _readme(record, kernel, line),
        }
        for name, text in files.items():
            (out / name).write_text(text)
        (out / "build.sh").chmod(0o755)
    except OSError as error:
        raise InputError(f"cannot write into {out}: {error.strerror or error}") from error
    return [line, "./repro"]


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


def _case_header(record: Record, seed: int, kernel: Kernel, index: int) -> str:
    import jinja2

    problem = Problem(**{f.name: getattr(record, f.name) for f in dataclasses.fields(Problem)})
    model = recorded_device(EMULATED_AS[kernel.family]) if kernel.is_emulated else None
    runtime.dpctl()  # settles which driver is named
    template = jinja2.Template((TEMPLATES / "case.hpp.j2").read_text(), keep_trailing_newline=True)
    header: str = template.render(
        problem=problem,
        index=index,
        blocking=settable(kernel, record.blocking),
        model=model,
        on_cpu=":cpu:" in (record.device_id or ""),
        drivers=json.dumps(os.environ.get("OCL_ICD_FILENAMES", "")),
        activation_bound=ACTIVATION_BOUND,
        table_bits=TABLE_BITS,
        data_sets={
            name: [(source.key, source.table.tobytes().hex()) for source in sources(problem, seed)]
            for name, sources in (("exact", data.exact_sources), ("random", data.real_sources))
        },
    )
    return header


def _readme(record: Record, kernel: Kernel, line: str) -> str:
    code = f"device_code/{kernel.code.name}" if kernel.code else "not kept"
    return f"""Case:    {record.case_id}
Device:  {record.device}
Result:  {record.status}{f": {record.reason}" if record.reason else ""}

Build, in this folder:
  {line}
Run:
  ./repro

It exits 0 if the result is right and 1 if not. ONEAPI_DEVICE_SELECTOR chooses among devices.
The kernel's device code is {code}, and versions.json has the run's environment.
"""
