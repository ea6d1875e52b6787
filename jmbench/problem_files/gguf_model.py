"""The weights of a model in a GGUF file: each distinct shape and format, by so many tokens.

Only the list of tensors is read. The `gguf` package's reader builds an array for every entry of
the vocabulary, which takes seconds, and never returns if a damaged file states a huge count.
"""

import contextlib
import math
import os
import re
import struct
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

from jmbench.dtypes import WEIGHT_BLOCKS, our_type
from jmbench.errors import InputError
from jmbench.problem import MAX_EXTENT, Epilogue
from jmbench.problem_files.request import Request, Unsupported
from jmbench.problem_files.source import case_name, quoted, unreadable

MAGIC = b"GGUF"
DEFAULT_TOKENS = (1, 512)
ARCHITECTURE = "general.architecture"
VERSIONS = (2, 3)
# The types of a value in the metadata, and for each scalar its code in `struct`.
STRING, ARRAY = 8, 9
SCALAR_CODES = dict(enumerate("BbHhIif?")) | {10: "Q", 11: "q", 12: "d"}
MOST_DIMENSIONS = 4
DEEPEST_ARRAY = 16
LONGEST_NAME = 2**16
PART = re.compile(r"(.*)-[0-9]{5}-of-([0-9]{5})(\.gguf)", re.IGNORECASE)
# Parts of the names of matrices that are added, looked up, convolved or applied element by element.
NOT_MULTIPLIED = re.compile(
    r"bias|scale|dw|ssm_[ad]|token_types|\w*(norm|lerp|conv[12]d|pos_emb|position_emb)\w*"
    r"|conv[12]?|conv_dw|patch_embd|per_layer_token_embd|\w*rel_b|time_mix_(first|decay|[kr]_[ak])"
)


class Tensor(NamedTuple):
    name: str
    extents: tuple[int, ...]  # K first
    ggml_type: int
    offset: int


def recognises(path: Path) -> bool:
    if path.suffix.lower() == ".gguf":
        return True
    with contextlib.suppress(OSError, ValueError):
        if path.is_file():  # a pipe can be read only once
            with path.open("rb") as file:
                return file.read(len(MAGIC)) == MAGIC
    return False


def read(path: Path, tokens: Sequence[int]) -> Iterator[Request]:
    tensors, scalars = read_model(path)
    # The table of tokens is only looked up, unless a decoder has it serve as its output layer too.
    is_decoder = all(value for key, value in scalars.items() if key.endswith(".attention.causal"))
    is_tied = is_decoder and not any(tensor.name == "output.weight" for tensor in tensors)

    # A third extent counts experts, each of which is multiplied on its own.
    distinct: dict[tuple[int, int, int], str] = {}
    for name, extents, ggml_type, _ in tensors:
        is_matrix = len(extents) in (2, 3) and min(extents[:2]) > 1
        is_looked_up = name == "token_embd.weight" and not is_tied
        if is_matrix and not (is_looked_up or any(map(NOT_MULTIPLIED.fullmatch, name.split(".")))):
            distinct.setdefault((extents[0], extents[1], ggml_type), name)
    for (k, n, ggml_type), name in distinct.items():
        fields = {"n": n, "k": k, "name": case_name(name), "layout": "nt"}
        fields["epilogue"] = Epilogue.NONE.value
        for m in tokens or DEFAULT_TOKENS:
            yield Request({"m": m, **fields, **types_of(ggml_type)})


def read_model(path: Path) -> tuple[list[Tensor], dict[str, Any]]:
    """A split model is read whole, from whichever of its files is named."""
    tensors, scalars = _read_file(path)
    if (count := scalars.get("split.count", 1)) <= 1:
        return tensors, scalars
    if not (name := PART.fullmatch(path.name)) or int(name[2]) != count:
        raise InputError(
            f"{path} is one of {count} files, which need names like NAME-00001-of-{count:05}.gguf"
        )
    tensors = []
    for number in range(1, int(name[2]) + 1):
        more, their_scalars = _read_file(
            path.with_name(f"{name[1]}-{number:05}-of-{name[2]}{name[3]}")
        )
        tensors += more
        scalars |= their_scalars
    return tensors, scalars


def _read_file(path: Path) -> tuple[list[Tensor], dict[str, Any]]:
    try:
        with path.open("rb") as file:
            return _Header(file).read()
    except InputError as error:
        raise InputError(f"{path} {error}") from error
    except (OSError, ValueError) as error:
        raise unreadable(path, error) from error


def types_of(ggml_type: int) -> dict[str, str | Unsupported]:
    import gguf

    names = {each.value: each.name.lower() for each in gguf.GGMLQuantizationType}
    name = our_type(names.get(ggml_type, f"ggml's type {ggml_type}"))
    if name in ("fp32", "fp16", "bf16"):
        return {"dtype": name}
    return {"weights": name if name in WEIGHT_BLOCKS else Unsupported(f"no kernel decodes {name}")}


class _Header:
    def __init__(self, file: BinaryIO) -> None:
        self._file, self._bytes_left, self._byte_order = file, os.fstat(file.fileno()).st_size, "<"

    def read(self) -> tuple[list[Tensor], dict[str, Any]]:
        """The tensors, and those values of the metadata that are numbers or the architecture."""
        if self._bytes_left < len(MAGIC) or self._take(len(MAGIC)) != MAGIC:
            raise InputError("is not a GGUF file")
        version = self._take(4)
        self._byte_order = "<" if version[0] else ">"
        (number,) = struct.unpack(f"{self._byte_order}I", version)
        if number not in VERSIONS:
            raise InputError(f"is GGUF version {number}; only 2 and 3 can be read")
        tensor_count, entry_count = self._count(), self._count()
        scalars: dict[str, Any] = {}
        for _ in range(entry_count):
            key, kind = self._name(), self._number("I")
            if kind in SCALAR_CODES:
                scalars[key] = self._number(SCALAR_CODES[kind])
            elif kind == STRING and key == ARCHITECTURE:
                scalars[key] = self._name()
            else:
                self._skip(kind)
        tensors = [self._tensor() for _ in range(tensor_count)]
        for tensor in tensors:
            self._require(tensor.offset + _least_bytes(tensor))
        return tensors, scalars

    def _name(self) -> str:
        if (length := self._count()) > LONGEST_NAME:
            raise InputError(f"is damaged: it has a name of {length} bytes")
        return self._take(length).decode(errors="replace")

    def _tensor(self) -> Tensor:
        name, rank = self._name(), self._number("I")
        if rank > MOST_DIMENSIONS or "\N{REPLACEMENT CHARACTER}" in name:
            raise InputError("is damaged: its list of tensors makes no sense")
        extents = tuple(self._number("Q") for _ in range(rank))
        if max(extents, default=0) > MAX_EXTENT:
            raise InputError(f"is damaged: {quoted(name)} has an extent of {max(extents)}")
        return Tensor(name, extents, self._number("I"), self._number("Q"))

    def _skip(self, kind: int, count: int = 1, depth: int = 0) -> None:
        if kind in SCALAR_CODES:
            self._skip_bytes(count * struct.calcsize(f"<{SCALAR_CODES[kind]}"))
        elif kind == STRING:
            for _ in range(count):
                self._skip_bytes(self._number("Q"))
        elif kind == ARRAY and depth < DEEPEST_ARRAY:
            for _ in range(count):
                self._skip(self._number("I"), self._count(), depth + 1)
        else:
            raise InputError(f"is damaged: its metadata has a value of type {kind}")

    def _count(self) -> int:
        self._require(count := self._number("Q"))
        return int(count)

    def _number(self, code: str) -> Any:
        form = self._byte_order + code
        return struct.unpack(form, self._take(struct.calcsize(form)))[0]

    def _take(self, size: int) -> bytes:
        self._require(size)
        self._bytes_left -= size
        return self._file.read(size)

    def _skip_bytes(self, size: int) -> None:
        self._require(size)
        self._bytes_left -= size
        self._file.seek(size, os.SEEK_CUR)

    def _require(self, size: int) -> None:
        if size > self._bytes_left:
            raise InputError("is cut short or damaged: it holds less than its header says")


def _least_bytes(tensor: Tensor) -> int:
    import gguf

    sizes = {kind.value: size for kind, size in gguf.GGML_QUANT_SIZES.items()}
    weights, size = sizes.get(tensor.ggml_type, (1, 0))
    return math.prod(tensor.extents) // weights * size
