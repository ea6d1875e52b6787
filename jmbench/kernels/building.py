"""Compiles a translation unit into a kernel library, cached by compiler, flags and source."""

import dataclasses
import functools
import hashlib
import json
import os
import re
import shlex
import shutil
import tempfile
import time
import warnings
from pathlib import Path
from typing import Any

from jmbench.backends import runtime
from jmbench.backends.installed import build_info, device_code_dir
from jmbench.cache import cache_dir
from jmbench.errors import InputError, UnavailableError
from jmbench.kernels.catalogue import DESCRIPTION, Kernel, Recipe, described_in
from jmbench.kernels.families import EMULATED_AS, recorded_device
from jmbench.kernels.isolation import NoAnswerError, call_isolated, run_compiler
from jmbench.toolchain import cuda
from jmbench.toolchain.compiler import find_toolchain, is_toolchain, stamp_of, version_of
from jmbench.toolchain.description import describe_library
from jmbench.toolchain.downloads import announce
from jmbench.toolchain.units import ARCHITECTURES

# The digests of what a build made, and of the user's files that the compiler read for it.
MANIFEST = "manifest.json"
DESCRIBING_S = 10.0


class CompileError(InputError):
    def __init__(self, what: object, output: str) -> None:
        # An assertion of ours about what was asked for says all, and its back-trace nothing.
        ours = re.escape(str(include_dir() / "kernels"))
        found = re.search(rf"^{ours}/.*error: static assertion failed.*?': (.+)$", output, re.M)
        self.broken_rule = found[1] if found else None
        said = f" {self.broken_rule}" if found else f"\n{output}"
        self.output = output
        super().__init__(f"{what} did not compile:{said}")


@functools.cache
def build(recipe: Recipe) -> list[Kernel]:
    """A cached library needs no compiler, so the cache can be carried to another machine."""
    _warn_if_cxx_is_passed_over()
    cache, key = cache_dir() / "kernels", fingerprint(recipe)
    try:
        current = (each for each in cache.glob(f"{key}-*") if _is_current(each, recipe))
        folder = next(current, None) or _compile(recipe, cache, key)
    except OSError as error:
        raise UnavailableError(f"cannot build in {cache}: {error.strerror}") from error
    return [dataclasses.replace(kernel, recipe=recipe) for kernel in described_in(folder)]


def include_dir() -> Path:
    return device_code_dir() / "include"


def emulation_flags(family: str, headers: Path | None = None) -> list[str]:
    """What makes plain joint_matrix code run in software, as on that family."""
    flags = [f"-I{(headers or include_dir()) / 'software/include'}"]
    flags += [f"-DJMBENCH_EMULATE={ARCHITECTURES[family]}"]
    model = recorded_device(EMULATED_AS[family])
    if model.kind == "gpu":  # whose compiler gives a kernel with tiles its smallest sub-groups
        flags += [f"-fsycl-default-sub-group-size={min(model.sub_group_sizes)}"]
    return flags


def compiler_command(for_spirv: bool = True) -> list[str]:
    """With the flags of our own kernels."""
    built = build_info()
    extra = built["extra_flags"] if for_spirv else ""
    return [*compiler_itself(), *shlex.split(f"{built['kernel_flags']} {extra}")]


def compiler_itself() -> list[str]:
    """The one that built jmbench: a result file names only one."""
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
    _warn_if_cxx_is_passed_over()
    return [str(compiler), *shlex.split(flags)]


def _warn_if_cxx_is_passed_over() -> None:
    built, cxx = build_info(), os.environ.get("CXX", "").strip()
    if cxx and not is_toolchain(cxx, Path(built["compiler"]), built["version"], built["flags"]):
        warnings.warn(
            f"CXX={cxx} is not used: kernels are compiled by the compiler that built jmbench, "
            f"{built['version']}. To use yours, build or install jmbench with CXX set",
            stacklevel=1,
        )


def program_variables() -> dict[str, str]:
    """With these, a program from that compiler runs on this process's runtime and CPU driver."""
    runtime.dpctl()
    # The compiler's own folder may hold a newer libstdc++ than the system has.
    libraries = [*runtime.loaded_sycl_libraries(), Path(build_info()["sycl_library"])]
    folders = [*(str(library.parent) for library in libraries), os.environ.get("LD_LIBRARY_PATH")]
    variables = {
        "LD_LIBRARY_PATH": os.pathsep.join(dict.fromkeys(filter(None, folders))),
        "OCL_ICD_FILENAMES": os.environ.get("OCL_ICD_FILENAMES", ""),
    }
    return {name: value for name, value in variables.items() if value}


def with_program_variables(command: str) -> str:
    """As a line for a shell."""
    settings = [f"{name}={shlex.quote(value)}" for name, value in program_variables().items()]
    return " ".join([*settings, command])


def users_sources(kernel: Kernel) -> list[Path]:
    """The user's file that a kernel was built from, and then every header of theirs."""
    if not (kernel.recipe and (path := kernel.recipe.users_file)):
        return []
    names = json.loads(kernel.library.with_name(MANIFEST).read_text())["read"]
    return list(dict.fromkeys((path.parent / name).resolve() for name in (path.name, *names)))


def named_sources(path: Path) -> list[Path]:
    """The compiler lists what it read, but not a header that would be found if it were there."""
    found = [path.resolve()]
    for source in found:
        names = re.findall(rb'^\s*#\s*include\s*"([^"\n]+)"', source.read_bytes(), re.M)
        headers = ((source.parent / name.decode(errors="replace")).resolve() for name in names)
        found += [
            header for header in dict.fromkeys(headers) if header.is_file() and header not in found
        ]
    return found


def fingerprint(recipe: Recipe) -> str:
    built = build_info()
    compiler = Path(built["compiler"])
    stamp = stamp_of(compiler) if built["is_users"] and compiler.exists() else built["stamp"]
    target = (recipe.cuda_architecture, recipe.emulates)
    flags = (built["kernel_flags"], built["extra_flags"], *target, *recipe.flags)
    digest = hashlib.sha256(repr([recipe.text, built["version"], stamp, *flags]).encode())
    sources = sorted(include_dir().rglob("*pp"))
    for source in sources + (named_sources(recipe.users_file) if recipe.users_file else []):
        digest.update(hashlib.sha256(source.read_bytes()).digest())
    return digest.hexdigest()[:24]


def _digest(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


def _home(recipe: Recipe) -> Path:
    return recipe.users_file.parent if recipe.users_file else Path()


def _is_current(folder: Path, recipe: Recipe) -> bool:
    try:
        manifest = json.loads((folder / MANIFEST).read_text())
        return all(
            _digest(base / name) == digest
            for base, part in ((_home(recipe), "read"), (folder, "made"))
            for name, digest in manifest[part].items()
        )
    except (OSError, ValueError, LookupError, TypeError, AttributeError):
        return False


def _compile(recipe: Recipe, cache: Path, key: str) -> Path:
    command = [*compiler_command(for_spirv=not recipe.cuda_architecture), "-I", str(include_dir())]
    what = recipe.users_file or recipe.title
    if recipe.users_file:
        command += ["-iquote", str(recipe.users_file.parent)]
    if recipe.emulates:
        command += emulation_flags(recipe.emulates)
    announce(f"compiling {what}")
    cache.mkdir(parents=True, exist_ok=True)
    # Built aside and then renamed, so that no run sees half of it.
    with tempfile.TemporaryDirectory(dir=cache) as scratch:
        unit, saved, made = (Path(scratch) / name for name in ("jmbench_unit.cpp", "saved", "made"))
        unit.write_text(recipe.text)
        saved.mkdir()
        made.mkdir()
        if recipe.cuda_architecture:
            command += cuda.prepare(Path(scratch) / "cuda", recipe.cuda_architecture)
        command += ["-fPIC", "-shared", "-fvisibility=hidden", *recipe.flags]
        command += [f"{build_info()['save_code_option']}{saved}"]
        command += [str(unit), "-o", str(made / recipe.library)]
        # Unlike -MD's file, this one is added to by the host's pass and by the device's.
        headers, started = Path(scratch) / "headers", time.time()
        command += ["-Xclang", "-header-include-file", "-Xclang", str(headers)]
        done = run_compiler(command, Path(scratch))
        if done.returncode:
            raise CompileError(what, (done.stdout + done.stderr).rstrip())
        if done.stderr.strip():
            announce(f"the compiler said:\n{done.stderr.rstrip()}")
        (made / DESCRIPTION).write_text(json.dumps(_describe(made / recipe.library, saved, what)))
        read = _digests_of_headers(headers, recipe, started) if recipe.users_file else {}
        files = filter(Path.is_file, made.rglob("*"))
        digests = {str(file.relative_to(made)): _digest(file) for file in files}
        (made / MANIFEST).write_text(json.dumps({"read": read, "made": digests}))
        folder = cache / f"{key}-{hashlib.sha256(json.dumps(read).encode()).hexdigest()[:16]}"
        if not _is_current(folder, recipe):  # or a parallel run has just built the same
            shutil.rmtree(folder, ignore_errors=True)
            made.rename(folder)
    return folder


def _describe(library: Path, saved: Path, what: object) -> list[dict[str, Any]]:
    describe = functools.partial(describe_library, runtime.native(), library, saved)
    try:
        try:
            return call_isolated(describe, DESCRIBING_S)
        except NoAnswerError:  # a fault in `plan` is for a case to report
            return call_isolated(functools.partial(describe, plans=False), DESCRIBING_S)
    except NoAnswerError as error:
        cause = str(error).removeprefix(f"{library}: ")
        hint = "; does it define `void gemm(...)`, or end in JM_EXPORT_KERNELS?"
        hint = hint if "jmbench_kernels" in cause else ""
        raise InputError(f"{what} does not load ({cause}){hint}") from error


def _digests_of_headers(listing: Path, recipe: Recipe, started: float) -> dict[str, str]:
    """By their paths from the user's folder, so that it can move. Ours are in the fingerprint."""
    digests = {}
    for line in sorted(set(os.fsdecode(listing.read_bytes()).splitlines())):
        path = Path(re.sub(r"\\(.)", r"\1", line))
        if not (path.is_relative_to(include_dir()) or path.is_relative_to(listing.parent)):
            name = (
                path.relative_to(_home(recipe))
                if path.is_relative_to(_home(recipe))
                else path.absolute()
            )
            was_edited_meanwhile = started < path.stat().st_mtime < time.time()
            digests[str(name)] = "" if was_edited_meanwhile else _digest(path)
    return digests
