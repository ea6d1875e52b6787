"""Attention in benchdnn's and sycl-tla's files."""

import pytest

from jmbench.errors import InputError
from jmbench.problem import Problem

SDPA = "3x2x16x32:3x2x32x48:3x2x48x32"
TLA = "PvcFMHAPrefillFP16FP16FP32_RCR_h64_{} --bm_name=a --batch=3 --num_heads_q=2 "
TLA += "--head_size_vo=32 --seq_len_qo=16 --seq_len_kv=48"


def attention(m=16, n=48, **fields):
    return Problem(m, n, 32, 6, op="attention", heads=2, **{"dtype": "fp32", **fields})


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (f"--sdpa --ktag=abdc --scale=div --dir=FWD_I {SDPA}", [attention()]),
        (f"--sdpa --mask=none,causal_top_left {SDPA}", [attention(), attention(causal=True)]),
        ("--sdpa --mask=causal_bottom_right 3x2x1x32:3x2x32x48:3x2x48x32", [attention(m=1)]),
        (
            f"--dt=f16 --sdpa {SDPA} --matmul 8x4:4x2",
            [attention(), Problem(8, 2, 4, dtype="fp32", epilogue="none")],
        ),
        ("--sdpa 3x2x16x32:3x1x32x48:3x1x48x32", [attention(kv_heads=1)]),
        (f"--sdpa --mask=causal_bottom_right {SDPA}", [attention(causal_end=True)]),
        (TLA.format("NonCausal_FixedLen"), [attention(dtype="fp16", name="a")]),
        (
            TLA.format("Causal_FixedLen") + " --num_heads_kv=1",
            [attention(dtype="fp16", name="a", kv_heads=1, causal_end=True)],
        ),
        (
            "BmgFMHAPrefill_BF16_BF16_BF16_FP32_RCR_WgQ128K64V32_SgQ8K64_Causal_FixedLen "
            "--bm_name=a --batch=3 --num_heads_q=2 --head_size_vo=32 --seq_len_qo=16",
            [attention(n=16, dtype="bf16", name="a", causal=True)],
        ),
    ],
)
def test_it_runs_as_attention(read, text, expected):
    assert read(text) == expected


def test_a_wider_output_is_not_passed_over_in_silence(read):
    with pytest.warns(UserWarning, match="writes fp32 here, and not bf16"):
        assert read(f"--sdpa --dt=bf16 {SDPA}") == [attention(dtype="bf16")]


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("--sdpa 3x2x16x32:3x2x32x48:3x2x48x64", "V's head size is 64"),
        ("--sdpa 3x2x16x32:1x2x32x48:1x2x48x32", "batches of Q, K and V differ"),
        (f"--sdpa --mask=buffer {SDPA}", "--mask=buffer"),
        (f"--sdpa --dir=BWD_D {SDPA}", "--dir=bwd_d"),
        (f"--sdpa --qtag=acbd {SDPA}", "--qtag=acbd"),
        (f"--sdpa --dt=f16:s8:s8:f16 {SDPA}", "mixes the types"),
        (TLA.format("NonCausal_VarLen"), "varlen"),
        (TLA.format("NonCausal").replace("=48", "=8 --seq_len_kv_cache=40"), "cache of keys"),
    ],
)
def test_what_we_lack_is_skipped_under_its_true_shape(read, text, reason):
    (refused,) = read(text)
    assert reason in refused.reason
    assert (refused.problem.op, refused.problem.shape) == ("attention", "3x2x16x48x32")


@pytest.mark.parametrize(
    ("text", "message"), [(SDPA, "put --sdpa first"), ("--sdpa 8x4:4x2", "is not Q:K:V")]
)
def test_a_problem_of_the_other_driver_is_refused(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)
