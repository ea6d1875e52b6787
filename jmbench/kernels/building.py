"""Compiles a translation unit into a kernel library, cached by compiler, flags and source."""

import dataclasses
import functools
import hashlib
import json
import re
import shlex
import shutil
import subprocess
import tempfile
from pathlib import Path

from jmbench.backends import runtime
from jmbench.backends.installed import build_info, device_code_dir
from jmbench.cache import cache_dir
from jmbench.errors import InputError, UnavailableError
from jmbench.kernels.catalogue import Kernel, Recipe, parse_kernel
from jmbench.toolchain import cuda
from jmbench.toolchain.compiler import find_toolchain, stamp_of, version_of
from jmbench.toolchain.description import describe_library
from jmbench.toolchain.downloads import announce

LIBRARY = "kernel.so"
DESCRIPTION = "kernels.json"


@functools.cache
def build(recipe: Recipe) -> list[Kernel]:
    """A cached library needs no compiler, so the cache can be carried to another machine."""
    folder = cache_dir() / "kernels" / _fingerprint(recipe)
    if not (folder / DESCRIPTION).exists():
        try:
            _compile_into(folder, recipe)
        except OSError as error:
            raise UnavailableError(f"cannot build in {folder.parent}: {error.strerror}") from error
    entries = json.loads((folder / DESCRIPTION).read_text())
    return [dataclasses.replace(parse_kernel(entry, folder), recipe=recipe) for entry in entries]


def include_dir() -> Path:
    return device_code_dir() / "include"


def compiler_command(for_spirv: bool = True) -> list[str]:
    """The compiler that built jmbench, with its flags: a result file names only one."""
    built = build_info()
    compiler, flags = Path(built["compiler"]), built["flags"]
    if not compiler.exists():
        found = find_toolchain()
        compiler, flags = Path(found.compiler), found.flags
    if (version := version_of(compiler)) != built["version"]:
        raise UnavailableError(
            f"jmbench was built with {built['version']}, and {compiler} is {version}; "
            "build jmbench again with that compiler"
        )
    extra = built["extra_flags"] if for_spirv else ""
    return [str(compiler), *shlex.split(f"{flags} {built['kernel_flags']} {extra}")]


def users_sources(path: Path) -> list[Path]:
    """A user's file, and the headers that it includes from beside itself."""
    found = [path.resolve()]
    for source in found:
        names = re.findall(rb'^\s*#\s*include\s*"([^"\n]+)"', source.read_bytes(), re.M)
        headers = ((source.parent / name.decode(errors="replace")).resolve() for name in names)
        found += [
            header for header in dict.fromkeys(headers) if header.is_file() and header not in found
        ]
    return found


def _fingerprint(recipe: Recipe) -> str:
    built = build_info()
    compiler = Path(built["compiler"])
    stamp = stamp_of(compiler) if built["is_users"] and compiler.exists() else built["stamp"]
    flags = (built["kernel_flags"], built["extra_flags"], recipe.cuda_architecture)
    digest = hashlib.sha256(repr([recipe.text, built["version"], stamp, *flags]).encode())
    sources = sorted(include_dir().rglob("*pp"))
    for source in sources + (users_sources(recipe.users_file) if recipe.users_file else []):
        digest.update(hashlib.sha256(source.read_bytes()).digest())
    return digest.hexdigest()[:24]


def _compile_into(folder: Path, recipe: Recipe) -> None:
    command = [*compiler_command(for_spirv=not recipe.cuda_architecture), "-I", str(include_dir())]
    what = recipe.users_file or "a kernel for that sub-group block"
    if recipe.users_file:
        command += ["-iquote", str(recipe.users_file.parent)]
    announce(f"compiling {what}")
    folder.parent.mkdir(parents=True, exist_ok=True)
    # Built aside and then renamed, so that no run sees half of it.
    with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
        unit, saved, made = (Path(scratch) / name for name in ("jmbench_unit.cpp", "saved", "made"))
        unit.write_text(recipe.text)
        saved.mkdir()
        made.mkdir()
        if recipe.cuda_architecture:
            command += cuda.prepare(Path(scratch) / "cuda", recipe.cuda_architecture)
        command += ["-fPIC", "-shared", "-fvisibility=hidden"]
        command += [f"{build_info()['save_code_option']}{saved}"]
        command += [str(unit), "-o", str(made / LIBRARY)]
        done = subprocess.run(command, capture_output=True, text=True, errors="replace")
        if done.returncode:
            raise InputError(f"{what} did not compile:\n{(done.stdout + done.stderr).rstrip()}")
        if done.stderr.strip():
            announce(f"the compiler said:\n{done.stderr.rstrip()}")
        try:
            entries = describe_library(runtime.native(), made / LIBRARY, saved)
        except RuntimeError as error:
            cause = str(error).removeprefix(f"{made / LIBRARY}: ")
            raise InputError(
                f"{what} does not load ({cause}); does it end in JM_EXPORT_KERNELS?"
            ) from error
        (made / DESCRIPTION).write_text(json.dumps(entries))
        if not (folder / DESCRIPTION).exists():  # or a parallel run has just built the same
            shutil.rmtree(folder, ignore_errors=True)
            made.rename(folder)
