"""Writes a translation unit for each library of sycl_src/instances/libraries.toml, for CMake.

usage: libraries.py FOLDER TOOLCHAIN_JSON DEFER

JMBENCH_FAMILIES and JMBENCH_KERNELS narrow what goes into them. Without those, a DEFER of ON leaves
each library that this CPU does not run to jmbench/kernels/deferred.py.
"""

import fnmatch
import json
import os
import shlex
import subprocess
import sys
import tempfile
import tomllib
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

ROOT = Path(__file__).parent.parent
sys.path.insert(0, str(ROOT))

from jmbench.toolchain.units import includes, target_tiles  # noqa: E402

SOURCES = ROOT / "sycl_src"
SPIRV = "spirv"
# The libraries for CPUs, and the flag in /proc/cpuinfo that each needs. GPUs use `simd` too, and
# the description of a CPU tries a kernel of `simd_avx512_bf16`.
CPU_FLAGS = {"simd": "sse2", "simd_avx512_bf16": "sse2", "amx": "amx_tile"}


@dataclass(frozen=True)
class Library:
    name: str
    family: str
    code: str
    emulated: bool = False


@dataclass(frozen=True)
class Part:
    """One kernel or list of kernels, in one library."""

    kernels: str  # a type in C++
    header: str
    workload: str
    library: Library

    @property
    def takes_tiles(self) -> bool:
        return "TargetTiles" in self.kernels


def all_parts() -> list[Part]:
    table = tomllib.loads((SOURCES / "instances/libraries.toml").read_text())
    libraries = {name: Library(name, **row) for name, row in table.pop("libraries").items()}
    parts = []
    for workload, rows in table.items():
        for kernels, row in rows.items():
            for name in row["into"]:
                parts.append(Part(kernels, row["header"], workload, libraries[name]))
                if parts[-1].takes_tiles:
                    twin = Library(f"{name}_emulated", libraries[name].family, SPIRV, emulated=True)
                    parts.append(Part(kernels, row["header"], workload, twin))
    return parts


def of_families(parts: Sequence[Part], wanted: Sequence[str]) -> list[Part]:
    """A workload's name stands for those of its kernels that need no other vendor's tools."""
    return [
        part
        for part in parts
        if part.library.family in wanted
        or part.library.name in wanted
        or (part.workload in wanted and part.library.code == SPIRV)
    ]


def with_kernels(parts: Sequence[Part], patterns: Sequence[str], compiler: list[str]) -> list[Part]:
    return [
        part
        for part, names in zip(parts, kernel_names(parts, compiler), strict=True)
        if any(fnmatch.filter(names, pattern) for pattern in patterns)
    ]


def kernel_names(parts: Sequence[Part], compiler: list[str]) -> list[list[str]]:
    """Asks the kernels themselves. Without their device code, that compiles in seconds."""
    text = includes(["core/entry.hpp", *(part.header for part in parts)])
    text += """#include <iostream>
template <class... Kernels>
void print(std::tuple<Kernels...>*) {
  ((std::cout << Kernels::describe().name << ' '), ...) << std::endl;
}
"""
    for number, part in enumerate(parts):
        space = f"jm::part{number}"
        if part.takes_tiles:
            text += target_tiles(part.library.family, part.library.emulated, space)
        text += f"namespace {space} {{\nKernelList<{part.kernels}>::Tuple* kernels;\n}}\n"
    calls = "".join(f"print(jm::part{number}::kernels);" for number in range(len(parts)))
    with tempfile.TemporaryDirectory() as folder:
        source, program = Path(folder, "names.cpp"), Path(folder, "names")
        source.write_text(f"{text}int main() {{ {calls} }}\n")
        options = ["-std=c++20", "-O0", "-w", f"-I{SOURCES}"]
        subprocess.run([*compiler, *options, source, "-o", program], check=True)
        printed = subprocess.run([program], check=True, stdout=subprocess.PIPE, text=True).stdout
    return [line.split() for line in printed.splitlines()]


def host_compiler(toolchain: dict[str, str]) -> list[str]:
    """Compiles SYCL's headers as plain C++, into a program that finds the compiler's libraries."""
    libraries = Path(toolchain["sycl_library"]).parent
    return [
        toolchain["compiler"],
        *shlex.split(toolchain["flags"]),
        f"-isystem{libraries.parent / 'include'}",
        f"-Wl,-rpath,{libraries}",
        toolchain["sycl_library"],
    ]


def unit_text(library: Library, parts: Sequence[Part]) -> str:
    takes_tiles = any(part.takes_tiles for part in parts)
    tiles = target_tiles(library.family, library.emulated) if takes_tiles else ""
    lines = (f'    add_listed<{p.kernels}>(all, "{p.header}", "{p.kernels}");\n' for p in parts)
    return f"""{tiles}{includes(["core/on_demand.hpp", *(part.header for part in parts)])}\
namespace jm {{
struct Kernels {{
  static std::vector<KernelInfo> infos() {{
    std::vector<KernelInfo> all;
{"".join(lines)}    return all;
  }}
}};
}}

JM_EXPORT_LIST(jm::Kernels)
"""


def chosen_parts(toolchain: dict[str, str]) -> list[Part]:
    parts = all_parts()
    if families := _words_in("JMBENCH_FAMILIES"):
        parts = of_families(parts, families)
    if parts and (patterns := _words_in("JMBENCH_KERNELS")):
        parts = with_kernels(parts, patterns, host_compiler(toolchain))
    return parts


def _words_in(variable: str) -> list[str]:
    return os.environ.get(variable, "").replace(",", " ").split()


def deferrable(libraries: Iterable[Library], cpu_flags: Sequence[str]) -> list[Library]:
    """None of those that were asked for by name."""
    if _words_in("JMBENCH_FAMILIES") or _words_in("JMBENCH_KERNELS"):
        return []
    return [each for each in libraries if CPU_FLAGS.get(each.name) not in cpu_flags]


def main(folder: Path, toolchain: Path, defers: bool) -> None:
    contents: dict[Library, list[Part]] = defaultdict(list)
    for part in chosen_parts(json.loads(toolchain.read_text())):
        contents[part.library].append(part)
    folder.mkdir(exist_ok=True)
    for library, parts in contents.items():
        unit, text = folder / f"{library.name}.cpp", unit_text(library, parts)
        if not unit.exists() or unit.read_text() != text:  # or it would be compiled again
            unit.write_text(text)
    deferred = deferrable(contents, Path("/proc/cpuinfo").read_text().split()) if defers else []
    lists = {each.name: "deferred" if each in deferred else each.code for each in contents}
    lines = (f"list(APPEND JM_LIBRARIES_{kind} {name})\n" for name, kind in lists.items())
    (folder / "libraries.cmake").write_text("".join(lines))
    (folder / "deferred.json").write_text(json.dumps([asdict(each) for each in deferred]))


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3] == "ON")
