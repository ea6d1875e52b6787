"""A user's file that holds a plain `void gemm(sycl::queue&, ...)` in place of a kernel type."""

import dataclasses
import re
import struct
from collections.abc import Iterator
from pathlib import Path

from jmbench.kernels.building import named_sources
from jmbench.kernels.catalogue import Kernel
from jmbench.record import Engine
from jmbench.toolchain.units import includes, target_tiles

COMMENTS = re.compile(rb"//[^\n]*|/\*.*?\*/", re.S)
MATRIX_EXTENSIONS = (b"SPV_KHR_cooperative_matrix", b"SPV_INTEL_joint_matrix")
SPIRV_HEADER_BYTES, OP_ENTRY_POINT = 20, 15


def is_plain(path: Path) -> bool:
    """From the text alone, so that a target which cannot run it is known before any compile."""
    text = b"\n".join(COMMENTS.sub(b" ", source.read_bytes()) for source in named_sources(path))
    return b"JM_EXPORT_" not in text and re.search(rb"\bvoid\s+gemm\s*\(", text) is not None


def unit_text(path: Path, family: str, emulated: bool) -> str:
    """Our headers come before the user's macros, and leave the name `jm` to the user."""
    ours = "#define jm jmbench_kernel\n"
    name = re.sub(r"[^\w.-]", "_", path.stem, flags=re.ASCII)
    return (
        f"{ours}{target_tiles(family, emulated)}{includes(['kernels/gemm/plain.hpp'])}#undef jm\n"
        f'{includes([path.name])}{ours}JM_EXPORT_PLAIN_GEMM("{name}")\n'
    )


def with_earned_engine(kernel: Kernel) -> Kernel:
    """A function need not use joint_matrix at all."""
    if kernel.is_emulated or any(_matrix_code(kernel)):
        return kernel
    return dataclasses.replace(kernel, engine=Engine.SIMD)


def matrix_kernels(function: Kernel) -> list[Kernel]:
    """One for each of its SYCL kernels that uses joint_matrix."""
    files = list(_matrix_code(function))
    return [
        dataclasses.replace(
            function,
            name=f"{function.name}.{number}" if len(files) > 1 else function.name,
            code=file,
            entry=_entry_point(file.read_bytes()),
        )
        for number, file in enumerate(files, 1)
    ]


def _matrix_code(kernel: Kernel) -> Iterator[Path]:
    for file in kernel.code_files:
        code = file.read_bytes()
        if any(extension in code for extension in MATRIX_EXTENSIONS):
            yield file


def _entry_point(spirv: bytes) -> str:
    """A file has one kernel. Its name follows the instruction's first three words."""
    offset = SPIRV_HEADER_BYTES
    while True:
        opcode, words = struct.unpack_from("<HH", spirv, offset)
        if opcode == OP_ENTRY_POINT:
            return spirv[offset + 12 : spirv.index(b"\0", offset + 12)].decode()
        offset += 4 * words
