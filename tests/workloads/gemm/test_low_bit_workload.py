import dataclasses

import numpy as np
import pytest
from support import assert_passes, target_of

from jmbench.contender import Output
from jmbench.dtypes import WEIGHT_BLOCKS, rounded_to
from jmbench.errors import InputError, UnsupportedError
from jmbench.peers import all_peers, open_peer
from jmbench.problem import Problem
from jmbench.runner.measuring.check import Checker
from jmbench.runner.options import Options
from jmbench.runner.planning.problems import list_problems
from jmbench.workloads import bytes_moved
from jmbench.workloads.gemm import blocks
from jmbench.workloads.gemm.data import exact_operands, real_operands


def product(operands, b=None):
    b = operands.decoded(operands.b) if b is None else b
    scale = 1 if operands.scales is None else operands.scales.prod()
    return (operands.a.astype(np.float64) @ b.astype(np.float64) * scale).astype(np.float32)


def judge(problem, operands, values, exact=False):
    return Checker(problem, operands, exact).judge(Output(values))


@pytest.mark.parametrize("weights", WEIGHT_BLOCKS)
def test_both_data_sets_are_what_the_check_assumes(weights):
    problem = Problem(32, 40, 14336, weights=weights, epilogue="none")
    exact, real = exact_operands(problem, 0), real_operands(problem, 0)
    for operands in (exact, real):
        decoded = blocks.decode(operands.packed, weights).swapaxes(1, 2)
        assert np.array_equal(decoded, operands.decoded(operands.b))
        assert 0.7 < product(operands).std() < 2
    assert np.array_equal(rounded_to(exact.blocks, "bf16"), exact.blocks)
    assert judge(problem, exact, product(exact), exact=True).failure is None

    rounded = judge(problem, real, product(real, rounded_to(real.decoded(real.b), "bf16")))
    assert rounded.failure is None
    assert rounded.nmse < 4e-6


@pytest.mark.parametrize("weights", WEIGHT_BLOCKS)
def test_one_wrong_byte_fails_the_exact_data(weights):
    problem = Problem(16, 3, 512, weights=weights, epilogue="none")
    operands = exact_operands(problem, 0)
    for byte in range(WEIGHT_BLOCKS[weights].bytes):
        damaged = operands.packed.copy()
        damaged[0, 1, byte] ^= 0x21
        values = product(operands, blocks.decode(damaged, weights).swapaxes(1, 2))
        assert "column 1" in judge(problem, operands, values, exact=True).failure


@pytest.mark.parametrize("types", [{"weights": "q4_k"}, {"dtype": "e4m3", "weights": "e5m2"}])
def test_the_random_data_fails_a_small_bias_and_one_large_error(types):
    problem = Problem(25, 40, 512, epilogue="none", **types)
    operands = real_operands(problem, 0)
    right = product(operands)
    assert judge(problem, operands, right * 1.004).failure is None
    assert "mean squared error of 1000" in judge(problem, operands, right * 1.005).failure
    right[0, 3, 7] += 0.05
    assert "row 3, column 7" in judge(problem, operands, right).failure


def test_bytes_are_counted_packed():
    assert bytes_moved(Problem(1, 10, 512, weights="q6_k")) == 512 * 2 + 10 * 2 * 210 + 10 * 4


def test_weights_may_name_the_plain_type():
    problems = list_problems(Options.from_keywords({"size": 64, "weights": "bf16,q4_0"}))
    assert problems == [Problem(64, 64, 64), Problem(64, 64, 64, weights="q4_0")]


def test_k_must_be_whole_blocks():
    with pytest.raises(InputError, match="q4_k needs whole blocks of 256"):
        Problem(1, 1, 288, weights="q4_k")


@pytest.mark.parametrize("types", [{"weights": "nvfp4"}, {"weights": "q3_k"}, {"dtype": "e5m2"}])
def test_a_peer_runs_the_decoded_weights_and_says_so(types):
    problem, device = Problem(33, 35, 256, bias=True, **types), target_of().device
    peer = open_peer(all_peers()["numpy_blas"], problem, device)
    assert f"decoded {problem.b_format} weights" in peer.prepare(real_operands(problem, 0)).note
    assert_passes(peer, problem)


def test_a_peer_that_refuses_an_fp8_pairing_runs_it_as_bf16():
    numpy = all_peers()["numpy_blas"]

    def fussy(problem, device):
        if problem.dtype != "bf16":
            raise UnsupportedError("no e5m2 by e5m2")
        return numpy.open(problem, device)

    problem = Problem(2, 2, 2, dtype="e5m2")
    peer = open_peer(
        dataclasses.replace(numpy, open=fussy, has_fp8=True), problem, target_of().device
    )
    assert "(no e5m2 by e5m2)" in peer.prepare(real_operands(problem, 0)).note
    peer.close()
