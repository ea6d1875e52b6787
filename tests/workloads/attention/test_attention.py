"""Attention as users meet it: the function, the peers and the commands."""

import json
import math

import numpy as np
import pytest
from ml_dtypes import bfloat16
from support import assert_passes, run_cli, target_of

import jmbench
from jmbench.errors import UnsupportedError
from jmbench.peers import all_peers
from jmbench.problem import Problem

RNG = np.random.default_rng(0)


def normal(*shape, dtype=bfloat16):
    return RNG.standard_normal(shape).astype(dtype)


def softmax_product(q, k, v, causal=False):
    q, k, v = (x.astype(np.float64) for x in (q, k, v))
    scores = q @ k.mT / math.sqrt(q.shape[-1])
    if causal:
        scores = np.where(np.tri(*scores.shape[-2:]), scores, -np.inf)
    weights = np.exp(scores - scores.max(-1, keepdims=True))
    return weights @ v / weights.sum(-1, keepdims=True)


@pytest.mark.parametrize("emulate", [None, "amx", "pvc"])
@pytest.mark.parametrize("causal", [False, True])
def test_views_of_interleaved_heads(emulate, causal):
    q, k, v = (normal(2, length, 3, 64).swapaxes(1, 2) for length in (19, 40, 40))
    result = jmbench.attention(q, k, v, causal, emulate=emulate)
    assert (result.dtype, result.shape) == (np.float32, (2, 3, 19, 64))
    np.testing.assert_allclose(result, softmax_product(q, k, v, causal), rtol=0, atol=0.01)


@pytest.mark.parametrize("queries", [1, 19])
@pytest.mark.parametrize("mask", [{"causal": "end"}, {"window": 7}, {"causal": True, "window": 7}])
def test_shared_heads_masks_and_a_scale(queries, mask):
    q, k, v = normal(2, 6, queries, 64), normal(2, 2, 40, 64), normal(2, 2, 40, 64)
    result = jmbench.attention(q, k, v, device="cpu", scale=0.05, **mask)
    q, k, v = q.astype(float), *(x.astype(float).repeat(3, axis=1) for x in (k, v))
    shift = 0 if mask.get("causal") is True else 40 - queries
    seen = np.tri(queries, 40, shift) - np.tri(queries, 40, shift - mask.get("window", 99))
    weights = seen * np.exp(0.05 * q @ k.mT)
    np.testing.assert_allclose(result, weights @ v / weights.sum(-1, keepdims=True), atol=0.01)


@pytest.mark.parametrize(
    ("options", "says"),
    [
        ({"kv_heads": 3}, "does not divide the 4 heads"),
        ({"causal_end": True}, "2 of the 8 queries would see none"),
        ({"causal": True, "window": 2}, "1 of the 8 queries would see none"),
        ({"causal": True, "causal_end": True}, "choose one"),
        ({"scale": 0}, "scale is 0.0"),
        ({"scale": "nan"}, "scale is nan"),
        ({"scale": "big"}, "takes a number"),
    ],
)
def test_options_that_mean_nothing_are_refused(options, says):
    with pytest.raises(jmbench.InputError, match=says):
        jmbench.run(op="attention", shape="1x4x8x6x64", list=True, **options)


def test_a_causal_mask_that_hides_most_keys_is_warned_of():
    with pytest.warns(UserWarning, match="for decode, use --causal-end"):
        jmbench.run(op="attention", shape="1x4x1x600x64", causal=True, list=True)


def test_float32_keeps_its_precision_unless_it_is_rounded():
    q, k, v = (normal(50, 24, dtype=np.float32) for _ in "qkv")
    result = jmbench.attention(q, k, v, device="cpu")
    np.testing.assert_allclose(result, softmax_product(q, k, v), rtol=0, atol=2e-6)
    narrow = [x.astype(bfloat16) for x in (q, k, v)]
    np.testing.assert_array_equal(
        jmbench.attention(q.tolist(), k, v, device="cpu", dtype="bf16"),
        jmbench.attention(*narrow, device="cpu"),
    )


@pytest.mark.parametrize("emulate", [None, "amx", "pvc"])
def test_extreme_values(emulate):
    q, k, v = (normal(40, 64) for _ in "qkv")
    huge = [x * bfloat16(2**30) for x in (q, k)]
    np.testing.assert_allclose(
        jmbench.attention(*huge, v, emulate=emulate), softmax_product(*huge, v), rtol=2**-12
    )
    # A masked key has no weight at all, and a NaN stays in its own query.
    q[3, 5], v[-1] = np.nan, 1e38
    result = jmbench.attention(q, k, v, causal=True, emulate=emulate)[:-1]
    assert np.isnan(result[3]).all()
    np.testing.assert_allclose(result, softmax_product(q, k, v, True)[:-1], rtol=0, atol=0.01)


@pytest.mark.parametrize(
    ("shapes", "says"),
    [
        (((64,), (64,), (64,)), "a sequence and a head size"),
        (((1, 2, 5, 64), (1, 2, 6, 64), (1, 2, 7, 64)), "k and v differ"),
        (((1, 3, 5, 64), (1, 2, 6, 64), (1, 2, 6, 64)), "heads of k do not divide"),
        (((2, 2, 5, 64), (1, 2, 6, 64), (1, 2, 6, 64)), "batches differ"),
        (((5, 64), (6, 128), (6, 128)), "head sizes differ"),
        (((5, 64), (0, 64), (0, 64)), "at least one key"),
    ],
)
def test_bad_shapes(shapes, says):
    with pytest.raises(jmbench.InputError, match=says):
        jmbench.attention(*(np.zeros(shape, bfloat16) for shape in shapes))


def test_bad_types_and_sizes():
    x = normal(5, 64)
    with pytest.raises(jmbench.InputError, match=r"v is float64; .* pass dtype="):
        jmbench.attention(x, x, x.astype(np.float64))
    with pytest.raises(jmbench.InputError, match="complex64"):
        jmbench.attention(x, x, x.astype(np.complex64), dtype="bf16")
    with pytest.raises(jmbench.UnavailableError, match="64 or 128, not 40"):
        jmbench.attention(*[x[:, :40]] * 3, kernel="attention_local", emulate="pvc")


@pytest.mark.parametrize("key", ["torch_flash_cpu", "torch_math_cpu"])
@pytest.mark.parametrize(
    ("m", "n", "terms"),
    [
        (1, 1, {}),
        (77, 600, {"scale": 0.2}),
        (90, 77, {"causal": True}),
        (1, 600, {"causal_end": True, "kv_heads": 1}),
        (50, 50, {"causal": True, "kv_heads": 1}),
        (9, 600, {"window": 100, "kv_heads": 1}),
    ],
)
def test_pytorch_passes_the_check(key, m, n, terms):
    if not (peer := all_peers()[key]).is_installed():
        pytest.skip(peer.how_to_get)
    problem = Problem(m, n, 64, 4, op="attention", heads=2, **terms)
    assert_passes(peer.open(problem, target_of().device), problem)


def test_an_unfused_peer_refuses_scores_that_cannot_fit():
    problem = Problem(2**22, 2**22, 64, op="attention")
    with pytest.raises(UnsupportedError, match="its scores need"):
        all_peers()["torch_math_cpu"].open(problem, target_of().device)


def test_a_run_is_saved_compared_and_reported(tmp_path):
    path = tmp_path / "run.json"
    options = {"op": "attention", "shape": "1x2x77x130x64", "causal_end": True, "device": "cpu"}
    (row,) = jmbench.run(**options, iterations=3, no_peak=True, json=path).itertuples()
    assert (row.status, row.op, row.m, row.n, row.k) == ("passed", "attention", 77, 130, 64)
    assert row.tflops == pytest.approx(
        4 * 2 * (77 * 53 + 77 * 78 / 2) * 64 / row.ms_per_iteration / 1e9
    )
    assert json.loads(path.read_text())["results"][0]["causal"] is True
    assert jmbench.compare(path, path)["ratio"].tolist() == [1]
    done = run_cli("report", path)
    assert done.returncode == 0
    assert "1x2x77x130x64" in done.stdout
