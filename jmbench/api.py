"""Every public function. They raise InputError or UnavailableError where a command exits 2 or 3."""

from collections.abc import Sequence
from typing import Any, Literal

import pandas as pd

from jmbench.contender import Array
from jmbench.dtypes import our_type
from jmbench.kernels.listing import device_rows
from jmbench.reports.compare.comparison import compare_files
from jmbench.reports.frame import to_csv, to_frame
from jmbench.results import PathLike, dumps, load_runs, write_atomically
from jmbench.runner import keywords, parsing
from jmbench.runner.arrays import run_once
from jmbench.runner.options import Options
from jmbench.runner.output_files import STANDARD_OUTPUT
from jmbench.runner.session import Session
from jmbench.workloads.attention.arrays import attention_call
from jmbench.workloads.foreign_arrays import AnyArray, as_numpy
from jmbench.workloads.gemm.arrays import gemm_call
from jmbench.workloads.grouped_gemm.arrays import grouped_call


@keywords.takes(keywords.RunKeywords)
def run(**options: Any) -> pd.DataFrame:
    """Checks and times kernels, and returns a row for each case.

    Keywords are the command line's options: `run(size=[1024, 2048], peers=True, min_time=2)`.
    `problems` also takes a DataFrame with the columns of a CSV file.
    Nothing is saved unless `json=`, `csv=` or `no_save=False` asks. A wrong result or a crash is
    that row's `status`, and not an exception.
    """
    session = Session({"no_save": True, **keywords.as_options(options)}, keywords.spelt(options))
    result = session.execute()
    if session.options.json == STANDARD_OUTPUT:
        print(dumps(result))
    if session.options.csv == STANDARD_OUTPUT:
        print(to_csv([result]), end="")
    elif session.options.csv:
        write_atomically(session.options.csv, to_csv([result]))
    return to_frame([result])


def load(*paths: PathLike) -> pd.DataFrame:
    """Joins result files, or folders of them, into one frame."""
    return to_frame([each for path in paths for each in load_runs(path)])


def compare(base: Any, new: Any = None, **options: Any) -> pd.DataFrame:
    """Pairs the cases of two runs, and gives each pair a ratio and a verdict.

    Each side is a path, a folder, a list of paths or a frame. Keywords are those of the command:
    `threshold`, `fail_on`, `expect_fail`, `allow_different_devices` and `relative_to`.
    A run made with `against=` holds its own base, and is given alone.
    """
    return compare_files(base, new, **options)


def devices() -> pd.DataFrame:
    """A row for each device, with its family and its matrix combinations."""
    return pd.DataFrame(device_rows())


def gemm(
    a: AnyArray,
    b: AnyArray,
    bias: AnyArray | None = None,
    epilogue: str | None = "gelu",
    weights: object = None,
    device: str | None = None,
    kernel: str | None = None,
    emulate: str | None = None,
    *,
    dtype: object = None,
    out_dtype: object = None,
    scales: tuple[float, float] | None = None,
    activations: str | None = None,
) -> Array:
    """Returns `epilogue(a @ b + bias)`, computed by one of our kernels.

    `a` and `b` are any views of bfloat16, float16, float32 or int8 arrays, of NumPy or of any
    library that has DLPack; `dtype` rounds them to another type first. Leading dimensions are
    batches, and broadcast as in `numpy.matmul`.
    The result is float32 unless `out_dtype` says otherwise. For int8 it is int32, and the default
    epilogue is none.

    With a block format as `weights`, `a` is bfloat16 and `b` is ggml's bytes: uint8, a row for each
    column of the result. FP8 arrays are ml_dtypes' float8_e4m3fn or float8_e5m2. For those and
    nvfp4, `scales` is A's and B's, and multiplies the product. `activations="q8_1"` has `a`
    quantised first, and the product done in int8.
    """
    options = Options.from_keywords({"device": device, "kernel": kernel, "emulate": emulate})
    call = gemm_call(
        as_numpy("a", a),
        as_numpy("b", b),
        None if bias is None else as_numpy("bias", bias),
        epilogue=epilogue,
        dtype=_type(dtype),
        weights=_type(weights),
        out_dtype=_type(out_dtype),
        scales=scales,
        activations=_type(activations),
    )
    return run_once(call, options)


def grouped_gemm(
    a: AnyArray,
    b: AnyArray,
    sizes: AnyArray | Sequence[int],
    epilogue: str | None = "none",
    *,
    weights: object = None,
    device: str | None = None,
    kernel: str | None = None,
    emulate: str | None = None,
    dtype: object = None,
    out_dtype: object = None,
    scales: tuple[float, float] | None = None,
) -> Array:
    """Multiplies each group of the rows of `a` by its own matrix of `b`, in one launch.

    `a` is (rows, K), sorted by expert, `b` is (experts, K, N), and `sizes` has the number of rows
    of each expert, which may be 0. The other arguments are as for `gemm`.
    """
    options = Options.from_keywords({"device": device, "kernel": kernel, "emulate": emulate})
    call = grouped_call(
        as_numpy("a", a),
        as_numpy("b", b),
        as_numpy("sizes", sizes),
        epilogue=epilogue,
        dtype=_type(dtype),
        weights=_type(weights),
        out_dtype=_type(out_dtype),
        scales=scales,
    )
    return run_once(call, options)


def attention(
    q: AnyArray,
    k: AnyArray,
    v: AnyArray,
    causal: bool | Literal["end"] = False,
    device: str | None = None,
    kernel: str | None = None,
    emulate: str | None = None,
    *,
    dtype: object = None,
    window: int | None = None,
    scale: float | None = None,
) -> Array:
    """Returns `softmax(scale * q @ k.mT) @ v` as float32, computed by one of our kernels.

    `q` is (B, H, Sq, D), and `k` and `v` are (B, Hkv, Sk, D), where Hkv divides H; any views will
    do. `scale` is 1 / sqrt(D) unless it is given. With `causal`, query i sees keys 0 to i, or with
    "end" keys 0 to i + Sk - Sq. A `window` leaves it the last so many of those, and alone implies
    "end". Matrix hardware takes bfloat16, a CPU's vector unit also float16 and float32, and Hopper
    also float8_e4m3fn; `dtype` rounds the arrays to another type first.
    """
    options = Options.from_keywords({"device": device, "kernel": kernel, "emulate": emulate})
    at_end = isinstance(causal, str) and causal.lower() == "end"
    call = attention_call(
        as_numpy("q", q),
        as_numpy("k", k),
        as_numpy("v", v),
        _type(dtype),
        causal=at_end or parsing.switch("causal", causal),
        causal_end=at_end,
        window=None if window is None else parsing.whole_number("window", window),
        scale=parsing.real("scale", scale),
    )
    return run_once(call, options)


def _type(given: object) -> str | None:
    return None if given is None else our_type(given)
