"""The columns of a table that say what is computed, under every name that tools give them."""

import dataclasses
import re

from jmbench.record import Record

# Each column, and its other names. Letter case, spaces, hyphens and underscores do not count.
OTHER_NAMES = {
    **dict.fromkeys(("m", "n", "k", "name", "layout", "broadcast", "weights", "order"), ""),
    "op": "operation_kind",
    "batch": "",
    "batch_count": "batch_size batches num_batches l",
    "dtype": "data_type in_dtype input_dtype input_type precision",
    "out_dtype": "output_dtype output_type out_type",
    "compute_type": "accum acc_type",
    "epilogue": "activation activation_type",
    "bias": "bias_vector has_bias use_bias with_bias",
    "heads": "num_heads n_heads num_heads_q q_heads h",
    "kv_heads": "num_kv_heads num_heads_kv n_kv_heads heads_kv h_kv",
    "causal": "is_causal mask",
    "window": "window_size sliding_window",
    "scale": "softmax_scale sm_scale",
    "experts": "num_experts n_experts",
    **dict.fromkeys(("causal_end", "top_k", "group_sizes", "activations"), ""),
    **dict.fromkeys("abcd", ""),  # the CUTLASS profiler's tensors, such as f16:row
    **{f"{x}_type": f"type_{x} {x}_dtype dtype_{x}" for x in "abcd"},
    **{f"{x}_layout": f"layout_{x}" for x in "abcd"},
    **{f"trans_{x}": f"transpose_{x} {x}_trans {x}_transpose" for x in "ab"},
    **{f"ld{x}": "" for x in "abcd"},
    **{f"stride_{x}": "" for x in "abcd"},
}
NOTHING = ("0", "false", "no", "none")
# Columns that we cannot honour: what each asks for, and the values with which it does not.
LACKING = {
    "alpha": ("a scaled product", ("1",)),
    "beta": ("adding to C", ("0",)),
    "gemm_kind": ("that kind of GEMM", ("gemm", "universal")),
    "grouped_gemm": ("that form of grouped GEMM", NOTHING),
    **dict.fromkeys(
        ("groups", "num_groups", "group_count"), ("that form of grouped GEMM", (*NOTHING, "1"))
    ),
    **dict.fromkeys(("dropout", "dropout_p"), ("dropout", NOTHING)),
    **dict.fromkeys(("sparse", "sparsity"), ("a sparse operand", NOTHING)),
    **dict.fromkeys(("swizzle_a", "swizzle_b"), ("a swizzled operand", NOTHING)),
    **dict.fromkeys(("amax_d", "use_e"), ("a second output", NOTHING)),
    **dict.fromkeys(("scale_a", "scale_b", "scale_c", "scale_d"), ("such a scale", NOTHING)),
}
COLUMNS = (*OTHER_NAMES, *LACKING)
# Our own --csv has these too.
OF_RESULTS = (
    *(field.name for field in dataclasses.fields(Record) if field.name not in COLUMNS),
    *("vs_peer", "vs_peer_low", "vs_peer_high", "run_id", "time", "compiler", "host", "tags"),
)
_BY_LETTERS = {
    name.replace("_", ""): column
    for column in (*COLUMNS, *OF_RESULTS)
    for name in (column, *OTHER_NAMES.get(column, "").split())
} | {"dtype": "dtype"}  # whose letters BLAS's d_type has too


def columns_of(titles: list[str]) -> list[str]:
    """A title that is not known stays as it is, but for its letter case."""
    columns = [_column(title) for title in titles]
    if "a" in columns:
        return columns
    return ["batch_count" if column == "b" else column for column in columns]


def _column(title: str) -> str:
    # hipblaslt-bench numbers its headers, as in [0]:transA.
    bare = re.sub(r"^\[[0-9]+\]:", "", title.strip().strip("#\"'\ufeff- ").lower())
    words = re.split(r"[\s_-]+", bare)
    return "d_type" if words == ["d", "type"] else _BY_LETTERS.get("".join(words), bare)
