"""A model from the config.json that Hugging Face's transformers keeps beside its weights."""

import json
from pathlib import Path
from typing import Any

from jmbench.errors import InputError
from jmbench.problem import MAX_EXTENT
from jmbench.problem_files.model.decoder import OUTPUT, Decoder, Matrix
from jmbench.problem_files.request import Unsupported
from jmbench.problem_files.source import Source, quoted

MOST_LAYERS = 10_000
ACTIVATIONS = {"silu": "silu", "relu": "relu", "gelu": "gelu_erf", "gelu_pytorch_tanh": "gelu"}
QWEN = {"sliding_window": 4096, "max_window_layers": 28}
GEMMA = {"head_dim": 256, "hidden_activation": "gelu_pytorch_tanh"}
# Each model_type that we know, with what transformers assumes where a file is silent.
ARCHITECTURES: dict[str, dict[str, Any]] = {
    "llama": {"num_key_value_heads": None},
    "mistral": {"sliding_window": 4096},
    "mixtral": {},
    "qwen2": QWEN | {"qkv_bias": True},
    "qwen3": QWEN | {"head_dim": 128},
    "qwen2_moe": {"qkv_bias": True},
    "qwen3_moe": {},
    "gemma": GEMMA,
    "gemma2": GEMMA | {"sliding_window": 4096, "sliding_window_pattern": 2},
    # Those with images leave out every value that is the default.
    "gemma3_text": GEMMA
    | {"sliding_window": 4096, "sliding_window_pattern": 6, "vocab_size": 262208}
    | {"num_attention_heads": 8, "num_key_value_heads": 4},
}


def read(path: Path) -> Decoder:
    try:
        config = json.loads("".join(Source.load(path, hints=False).lines))
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is neither a config.json nor a GGUF file: {error}") from None
    try:
        return _Config(config).decoder()
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


class _Config:
    def __init__(self, config: object) -> None:
        if not isinstance(config, dict) or "model_type" not in config:
            raise InputError("it has no model_type, as a model's config.json does")
        if config["model_type"] == "gemma3" and isinstance(config.get("text_config"), dict):
            config = config["text_config"] | {"model_type": "gemma3_text"}
        self._kind = str(config["model_type"])
        if self._kind not in ARCHITECTURES:
            known = ", ".join(ARCHITECTURES)
            raise InputError(f"the architecture {quoted(self._kind)} is not one of {known}")
        self._values = ARCHITECTURES[self._kind] | config

    def decoder(self) -> Decoder:
        width, heads = self._size("hidden_size"), self._size("num_attention_heads")
        layers = self._size("num_hidden_layers", most=MOST_LAYERS)
        head_size = self._size("head_dim", width // heads)
        kv_heads = self._size(
            "num_key_value_heads", heads * ("num_key_value_heads" in self._values)
        )
        bias = bool(self._values.get("attention_bias"))
        qkv = {"bias": bias or bool(self._values.get("qkv_bias"))}
        windowed = self._windowed_layers(layers)
        return Decoder(
            layers=layers,
            heads=heads,
            kv_heads=kv_heads,
            head_size=head_size,
            window=self._size("sliding_window") if windowed else None,
            windowed_layers=windowed,
            matrices=[
                Matrix("attn_q", heads * head_size, width, layers, qkv),
                Matrix("attn_k", kv_heads * head_size, width, layers, qkv),
                Matrix("attn_v", kv_heads * head_size, width, layers, qkv),
                Matrix("attn_output", width, heads * head_size, layers, {"bias": bias}),
                *self._feed_forward(width, layers),
                Matrix(OUTPUT, self._size("vocab_size"), width, 1),
            ],
        )

    def _feed_forward(self, width: int, layers: int) -> list[Matrix]:
        def gated(suffix: str, size: str, count: int, **terms: object) -> list[Matrix]:
            inner = self._size(size) if count else 0
            return [
                Matrix(f"ffn_gate{suffix}", inner, width, count, terms | {"epilogue": epilogue}),
                Matrix(f"ffn_up{suffix}", inner, width, count, terms),
                Matrix(f"ffn_down{suffix}", width, inner, count, terms),
            ]

        name = self._values.get("hidden_activation") or self._values.get("hidden_act", "silu")
        epilogue = ACTIVATIONS.get(str(name)) or Unsupported(f"no kernel has {quoted(str(name))}")
        sparse = self._sparse_layers(layers)
        bias = bool(self._values.get("mlp_bias"))
        matrices = gated("", "intermediate_size", layers - sparse, bias=bias)
        if sparse:
            is_local = "num_local_experts" in self._values
            experts = self._size("num_local_experts" if is_local else "num_experts")
            size = "intermediate_size" if self._kind == "mixtral" else "moe_intermediate_size"
            top_k = self._size("num_experts_per_tok")
            matrices.append(Matrix("ffn_gate_inp", experts, width, sparse))
            matrices += gated("_exps", size, sparse, experts=experts, top_k=top_k)
            if self._kind == "qwen2_moe":
                matrices += gated("_shexp", "shared_expert_intermediate_size", sparse)
        return matrices

    def _sparse_layers(self, layers: int) -> int:
        if not self._kind.endswith(("mixtral", "_moe")):
            return 0
        step, dense = self._size("decoder_sparse_step", 1), self._list("mlp_only_layers")
        return sum(layer not in dense for layer in range(step - 1, layers, step))

    def _windowed_layers(self, layers: int) -> int:
        is_qwen = self._kind.startswith("qwen")
        if self._kind in ("llama", "gemma") or not self._values.get("sliding_window"):
            return 0
        if is_qwen and not self._values.get("use_sliding_window"):
            return 0
        if kinds := self._list("layer_types"):
            return kinds[:layers].count("sliding_attention")
        if is_qwen:
            if self._kind.endswith("_moe"):
                raise InputError("it has a sliding window, but no layer_types to say where")
            return max(layers - self._size("max_window_layers", least=0), 0)
        return layers - layers // self._size("sliding_window_pattern", layers + 1)

    def _size(self, key: str, usual: int = 0, least: int = 1, most: int = MAX_EXTENT) -> int:
        value = self._values.get(key)
        if value is None and usual:
            return usual
        if type(value) is not int or not least <= value <= most:
            found = "missing" if value is None else quoted(json.dumps(value))
            raise InputError(f"{key} is {found}; it must be a whole number from {least} to {most}")
        return value

    def _list(self, key: str) -> list[object]:
        if not isinstance(values := self._values.get(key) or [], list):
            raise InputError(f"{key} is not a list")
        return values
