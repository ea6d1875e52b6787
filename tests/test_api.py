import dataclasses
import importlib.metadata
import importlib.resources
import inspect
import subprocess
import sys

import gguf
import numpy as np
import pytest
from ml_dtypes import bfloat16

import jmbench
from jmbench.runner.options import Options
from jmbench.workloads.gemm.activations import activate

RNG = np.random.default_rng(0)
LONG_ROW = np.full((1, 2**17), -128, np.int8)


def integers(*shape, dtype=bfloat16):
    return RNG.integers(-4, 5, shape).astype(dtype)


def product(a, b):
    return a.astype(np.float64) @ b.astype(np.float64)


def unaligned(array):
    copy = np.frombuffer(bytearray(array.nbytes + 1), array.dtype, offset=1).reshape(array.shape)
    copy[...] = array
    return copy


VIEWS = {
    "strided": lambda x: np.repeat(np.repeat(x, 2, 0), 3, 1)[::2, ::3],
    "transposed": np.asfortranarray,
    "reversed": lambda x: x[::-1, ::-1].copy()[::-1, ::-1],
    "unaligned": unaligned,
    "read-only": lambda x: np.frombuffer(x.tobytes(), x.dtype).reshape(x.shape),
    "broadcast": lambda x: np.broadcast_to(x[:1], x.shape),
}


@pytest.mark.parametrize("view", VIEWS)
def test_gemm_takes_any_view(view):
    a, b = VIEWS[view](integers(19, 35)), VIEWS[view](integers(35, 21))
    result = jmbench.gemm(a, b, epilogue="none")
    assert result.dtype == np.float32
    np.testing.assert_array_equal(result, product(a, b))


@pytest.mark.parametrize(
    ("a_batch", "b_batch"),
    [((2, 3), (2, 3)), ((4,), ()), ((), (4,)), ((2, 1), (1, 3)), ((1,), (1, 1))],
)
def test_batches_broadcast_as_in_numpy(a_batch, b_batch):
    a, b, bias = integers(*a_batch, 5, 7), integers(*b_batch, 7, 3), integers(3)
    expected = np.maximum(product(a, b) + bias.astype(float), 0)
    np.testing.assert_array_equal(
        jmbench.gemm(a, b, bias, "relu"), expected.astype(np.float32), strict=True
    )


def test_the_type_comes_from_the_arrays():
    a, b = np.full((2, 4099), 127, np.int8), np.full((4099, 2), -127, np.int8)
    np.testing.assert_array_equal(
        jmbench.gemm(a, b), np.full((2, 2), -127 * 127 * 4099, np.int32), strict=True
    )
    fine = np.array([[1 + 2**-20]], ">f4")
    assert jmbench.gemm(fine, np.ones((1, 1), np.float32), epilogue="none") == fine
    assert jmbench.gemm(fine, [[1.0]], epilogue="none", dtype="bf16") == 1


@pytest.mark.parametrize(
    ("a", "b"), [((0, 3), (3, 2)), ((2, 3), (3, 0)), ((0, 2, 3), (3, 2)), ((4, 3, 0), (0, 2))]
)
def test_empty_arrays_multiply_as_in_numpy(a, b):
    a, b, bias = integers(*a), integers(*b), np.arange(b[-1]) * 2 - 1
    expected = np.maximum(product(a, b) + bias, 0).astype(np.float32)
    np.testing.assert_array_equal(jmbench.gemm(a, b, bias, "relu"), expected, strict=True)


def test_attention_of_no_queries_is_empty():
    some, none = integers(2, 3, 64), integers(2, 0, 64)
    assert jmbench.attention(none, some, some).shape == none.shape


def test_attention_does_not_take_text_for_a_mask():
    with pytest.raises(jmbench.InputError, match="causal takes True or False"):
        jmbench.attention(*[integers(3, 64)] * 3, "false")


def test_an_int8_sum_may_reach_the_end_of_int32():
    assert jmbench.gemm(LONG_ROW, LONG_ROW.T, [-1]) == 2**31 - 1


def test_types_go_by_any_librarys_name():
    a, q4_0 = np.ones((1, 32), bfloat16), gguf.GGMLQuantizationType.Q4_0
    packed = gguf.quantize(np.ones((1, 32), np.float32), q4_0)
    for b, weights in ((packed, "Q4_0"), (packed, q4_0), (a.T, "bfloat16")):
        assert jmbench.gemm(a, b, epilogue="none", weights=weights, out_dtype=bfloat16) == 32
    assert jmbench.gemm(a[:, :0], packed[:, :0], [3], "none", "q4_0") == 3
    types = ["torch.bfloat16", np.float16, np.dtype("int8"), "F32", "float"]
    assert Options.from_keywords({"dtype": types}).dtype == ["bf16", "fp16", "int8", "fp32"]


@pytest.mark.parametrize("epilogue", ["gelu", "gelu_erf", "silu"])
@pytest.mark.parametrize("emulate", [None, "amx"])
def test_activations_over_their_whole_range(epilogue, emulate):
    def activated(values):
        a = np.array(values, bfloat16)[:, None]
        one = np.ones((1, 1), bfloat16)
        return a[:, 0].astype(np.float64), jmbench.gemm(a, one, None, epilogue, emulate=emulate)[
            :, 0
        ]

    x, y = activated(np.linspace(-30, 30, 4001))
    np.testing.assert_allclose(y, activate(epilogue, x), rtol=0, atol=2.5e-5)
    x, y = activated([100, 1e4, 1e30, 3e38, np.inf])
    np.testing.assert_array_equal(y, x)
    np.testing.assert_allclose(activated([-100, -1e30, -np.inf])[1], 0, atol=1e-30)
    assert np.isnan(activated([np.nan])[1])


@pytest.mark.parametrize(
    ("a", "b", "keywords", "cause"),
    [
        (integers(2, 3), integers(4, 2), {}, "cannot multiply"),
        (integers(3), integers(3, 2), {}, "cannot multiply"),
        (integers(0, 3), integers(4, 2), {}, "cannot multiply"),
        (LONG_ROW, LONG_ROW.T, {}, "2147483648, beyond int32"),
        (LONG_ROW[:, :1], LONG_ROW[:, :1], {"bias": [2**40]}, "int32 cannot hold"),
        (LONG_ROW[:, :1], LONG_ROW[:, :1], {"bias": [2**31 - 1]}, "beyond int32"),
        (integers(1, 1), integers(1, 1), {"bias": [1j]}, "fp32 cannot hold"),
        (np.ones((2, 2)), np.ones((2, 2)), {}, "float64"),
        (integers(2, 2), integers(2, 2, dtype=np.float16), {}, "float16"),
        (np.full((1, 1), 300), np.ones((1, 1)), {"dtype": "int8"}, "cannot hold"),
        (integers(2, 2), integers(2, 2), {"bias": [1, 2, 3]}, "one value per column"),
        (integers(2, 2), integers(2, 2), {"epilogue": "tanh"}, "choose from"),
    ],
)
def test_gemm_names_what_is_wrong(a, b, keywords, cause):
    with pytest.raises(jmbench.InputError, match=cause):
        jmbench.gemm(a, b, **keywords)


def test_run_saves_and_prints_only_when_asked(tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    frame = jmbench.run(size=np.array([8, 16]), shape=(3, 4, 5), device="cpu", check_only=True)
    assert frame[["m", "status"]].values.tolist() == [[8, "passed"], [16, "passed"], [3, "passed"]]
    assert capfd.readouterr() == ("", "")
    assert not list(tmp_path.iterdir())

    frame = jmbench.run(size=8, device="cpu", iterations=5, no_peak=True, json=tmp_path / "a.json")
    loaded = jmbench.load(tmp_path / "a.json")
    assert loaded.ms_per_iteration.tolist() == frame.ms_per_iteration.tolist()
    assert jmbench.compare(frame, tmp_path / "a.json").ratio.tolist() == [1]


@pytest.mark.parametrize(
    ("keywords", "cause"),
    [
        ({"sizes": 8}, "sizes"),
        ({"bias": "false"}, "bias takes True or False"),
        ({"no_check": "0"}, "no_check takes True or False"),
        ({"size": []}, "size is empty"),
        ({"size": 8, "dtype": ()}, "dtype is empty"),
    ],
)
def test_run_refuses_a_keyword_that_it_would_misread(keywords, cause):
    with pytest.raises(jmbench.InputError, match=cause):
        jmbench.run(**keywords, list=True)


def test_an_empty_list_may_stand_beside_other_problems():
    frame = jmbench.run(size=[], shape=(3, 4, 5), bias=np.True_, device="cpu", list=True)
    assert frame[["m", "bias"]].values.tolist() == [[3, True]]


def test_the_signature_of_run_has_every_option_with_its_default():
    options = {f.name: f.metadata["unset"] for f in dataclasses.fields(Options) if f.metadata}
    del options["problem_tables"]
    parameters = inspect.signature(jmbench.run).parameters
    assert {name: each.default for name, each in parameters.items()} == options | {"no_save": True}


def test_the_package_gives_its_version_and_says_that_it_is_typed():
    assert jmbench.__version__ == importlib.metadata.version("jmbench")
    assert importlib.resources.files("jmbench").joinpath("py.typed").is_file()


def test_devices_is_a_frame_with_the_cpu_in_it():
    assert "cpu" in jmbench.devices().kind.tolist()


@pytest.mark.parametrize("first", ["asyncio", "torch"])
def test_it_works_as_in_a_notebook_with_no_main_file_and_a_running_loop(first):
    pytest.importorskip(first)
    script = f"""
import {first}, asyncio, numpy, jmbench
async def cell():
    ones = numpy.ones((2, 2), "float32")
    frame = jmbench.run(size=8, device="cpu", check_only=True)
    print(frame.status[0], jmbench.gemm(ones, ones, epilogue="none")[0, 0])
asyncio.run(cell())
"""
    result = subprocess.run(
        [sys.executable, "-P", "-"], input=script, capture_output=True, text=True
    )
    assert result.stdout == "passed 2.0\n", result.stderr
