"""Every NVIDIA kernel and peer, on a real card."""

import contextlib

import ml_dtypes
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import assert_kernel_passes, assert_passes, kernel_named, ragged_problems, target_of

import jmbench
from jmbench.kernels.catalogue import all_kernels
from jmbench.kernels.contender import KernelContender
from jmbench.kernels.planning import Choice
from jmbench.peers import all_peers
from jmbench.problem import EPILOGUES, Problem
from jmbench.workloads.gemm.activations import activate
from jmbench.workloads.gemm.data import real_operands

pytestmark = pytest.mark.hardware("nvidia")

INSTANCES = [
    (kernel.name, kernel.dtype)
    for kernel in all_kernels()
    if (kernel.family, kernel.op) == ("nvidia", "gemm")
    and kernel.engine != "emulated"
    and not kernel.weights
]
BLOCKS = [(128, 256), (192, 176), (192, 192), *((128, n) for n in (192, 128, 96, 64))]
BLOCKS += [(64, n) for n in (128, 96, 64, 40, 32)]


def card_for(name):
    card = target_of("cuda:0")
    if name.startswith("hopper") and not card.device.architecture.endswith("sm_90"):
        pytest.skip("needs Hopper")
    return card


@pytest.mark.parametrize(("name", "dtype"), INSTANCES)
@settings(max_examples=15)
@given(data=st.data())
def test_any_problem(name, dtype, data):
    assert_kernel_passes(name, data.draw(ragged_problems(dtype, most=600)), card_for(name))


@pytest.mark.parametrize(("name", "dtype"), INSTANCES)
def test_one_block_more_than_the_card_has_multiprocessors_with_a_short_k(name, dtype):
    card = card_for(name)
    problem = Problem(128 * (card.device.compute_units + 1), 128, 40, dtype=dtype)
    assert_kernel_passes(name, problem, card)


@pytest.mark.parametrize(("m", "n"), BLOCKS)
@pytest.mark.parametrize("cluster", [1, 2])
def test_every_hopper_block_over_several_waves(m, n, cluster):
    card = card_for("hopper")
    blocking = {"wg_m": m, "wg_n": n, "cluster": cluster, "band": 512}
    for problem in (
        Problem(m * (card.device.compute_units + 1), n, 8),
        Problem(7 * m + 1, 20 * n + 3, 1100, bias=True, out_dtype="bf16"),
    ):
        assert_kernel_passes("hopper", problem, card, blocking)


def test_joint_matrix_fed_by_tma_over_several_waves():
    problem, name = Problem(2200, 5123, 330, bias=True), "hopper_joint_matrix"
    assert_kernel_passes(name, problem, card_for(name))


@pytest.mark.parametrize(("m", "n"), BLOCKS[:2])
@pytest.mark.parametrize("cluster", [1, 2])
def test_one_ragged_wave_again_and_again(m, n, cluster):
    """Each data set is a launch of its own, so counters that were not reset would show."""
    blocking = {"wg_m": m, "wg_n": n, "cluster": cluster}
    for problem in (
        Problem(2 * m + 1, 11 * n + 3, 1031, bias=True),
        Problem(5, 12 * n, 3, out_dtype="bf16"),
        Problem(m + 9, n + 1, 77, batch=2, epilogue="silu", out_dtype="bf16"),
    ):
        assert_kernel_passes("hopper", problem, card_for("hopper"), blocking)


@pytest.mark.parametrize("shape", [(128, 128, 65536), (1, 64, 70000), (700, 900, 1000)])
def test_stream_k_is_right_and_repeats_its_bits(shape):
    problem, card = Problem(*shape, bias=True), card_for("hopper_stream_k")
    choice = Choice(kernel_named("hopper_stream_k", card), fixed={"stream_k": 1})
    assert_passes(KernelContender(choice, problem, card), problem)
    with contextlib.closing(KernelContender(choice, problem, card)) as contender:
        contender.prepare(real_operands(problem, seed=1))
        outputs = set()
        for _ in range(100):
            contender.poison_output()
            contender.sample(1)
            outputs.add(contender.output().values.tobytes())
    assert len(outputs) == 1


@pytest.mark.parametrize("epilogue", EPILOGUES)
def test_activations_hold_for_every_bf16_value_up_to_millions(epilogue):
    column = np.arange(2**16, dtype=np.uint16).view(ml_dtypes.bfloat16).reshape(-1, 1)
    column = column[np.abs(column.astype(np.float32)[:, 0]) < 2**24]
    got = jmbench.gemm(column, np.ones((1, 1), column.dtype), epilogue=epilogue, device="cuda:0")
    with np.errstate(over="ignore"):
        expected = activate(epilogue, column.astype(np.float64))
    np.testing.assert_allclose(got, expected, rtol=0, atol=1e-5)


@pytest.mark.parametrize("module", ["cublaslt", "torch_cuda"])
@pytest.mark.parametrize(
    "problem",
    [
        Problem(256, 128, 512),
        Problem(64, 72, 80, batch=2, layout="tn", bias=True, broadcast="b", epilogue="relu"),
        Problem(33, 17, 9, dtype="fp16", out_dtype="fp16", layout="nt", epilogue="none"),
        Problem(40, 48, 56, dtype="tf32", epilogue="none"),
    ],
    ids=lambda problem: problem.key,
)
def test_peers(module, problem):
    peer = all_peers()[module]
    if not peer.is_installed():
        pytest.skip(peer.how_to_get)
    assert_passes(peer.open(problem, target_of("cuda:0").device), problem)
