"""A model from a GGUF file: its tensors give the matrices, and its metadata the rest."""

import collections
import re
from pathlib import Path
from typing import Any

from jmbench.errors import InputError
from jmbench.problem_files.gguf_model import ARCHITECTURE, read_model, types_of
from jmbench.problem_files.model.decoder import OUTPUT, Decoder, Matrix
from jmbench.problem_files.source import quoted

# Mistral and Mixtral call themselves llama.
ARCHITECTURES = ("llama", "qwen2", "qwen3", "qwen2moe", "qwen3moe", "gemma", "gemma2", "gemma3")
# Of so many layers, all but the last have a sliding window. The others have none in llama.cpp.
WINDOW_PATTERNS = {"gemma2": 2, "gemma3": 6}
IN_A_LAYER = re.compile(
    r"blk\.[0-9]+\.(attn_(q|k|v|qkv|output)|ffn_gate_inp|ffn_(gate|up|down)(_exps|_shexp)?)\.weight"
)


def read(path: Path) -> Decoder:
    tensors, metadata = read_model(path)
    if (kind := metadata.get(ARCHITECTURE)) not in ARCHITECTURES:
        known = ", ".join(ARCHITECTURES)
        raise InputError(f"{path}: the architecture {quoted(str(kind))} is not one of {known}")

    def size(key: str, usual: int = 0) -> int:
        if type(value := metadata.get(f"{kind}.{key}", usual)) is not int or value < 1:
            raise InputError(f"{path} has no positive whole number for {kind}.{key}")
        return value

    names = {tensor.name for tensor in tensors}
    output = "output.weight" if "output.weight" in names else "token_embd.weight"
    counts: collections.Counter[tuple[str, tuple[int, ...], int, bool]] = collections.Counter()
    for name, extents, ggml_type, _ in tensors:
        if len(extents) < 2 or extents[1] == 1 or name == "token_embd.weight" != output:
            continue
        if not (role := IN_A_LAYER.fullmatch(name)) and name != output:
            raise InputError(f"{path}: it is not known what {kind} does with {quoted(name)}")
        has_bias = name.removesuffix("weight") + "bias" in names
        counts[role[1] if role else OUTPUT, extents, ggml_type, has_bias] += 1
    if not counts:
        raise InputError(f"{path} holds no weights")

    matrices = []
    for (name, (k, n, *experts), ggml_type, has_bias), count in counts.items():
        terms: dict[str, Any] = {**types_of(ggml_type), "bias": has_bias}
        if name.startswith("ffn_gate") and name != "ffn_gate_inp":
            terms["epilogue"] = "gelu" if kind.startswith("gemma") else "silu"
        if experts:
            terms |= {"experts": experts[0], "top_k": size("expert_used_count")}
        matrices.append(Matrix(name, n, k, count, terms))
    layers, heads = size("block_count"), size("attention.head_count")
    has_window = kind in WINDOW_PATTERNS and metadata.get(f"{kind}.attention.sliding_window")
    return Decoder(
        layers=layers,
        heads=heads,
        kv_heads=size("attention.head_count_kv", heads),
        head_size=size("attention.key_length", size("embedding_length") // heads),
        window=size("attention.sliding_window") if has_window else None,
        windowed_layers=layers - layers // WINDOW_PATTERNS[kind] if has_window else 0,
        matrices=sorted(matrices, key=lambda matrix: (matrix.name == OUTPUT, matrix.name[:3])),
    )
