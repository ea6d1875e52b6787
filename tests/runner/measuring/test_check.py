"""The check must fail for each fault that a real kernel might have."""

import dataclasses

import ml_dtypes
import numpy as np
import pytest
from scipy.special import erf, expit

from jmbench.contender import GUARD_BYTES, POISON, Output, between_guards
from jmbench.problem import Problem
from jmbench.runner.measuring.check import Checker
from jmbench.workloads.gemm import reference
from jmbench.workloads.gemm.activations import activate
from jmbench.workloads.gemm.data import exact_operands, real_operands

SMALL, DEEP = Problem(37, 41, 130), Problem(9, 11, 65536)
both_data_sets = pytest.mark.parametrize("exact", [True, False], ids=["exact", "random"])


def tanh_form(x):
    return x * expit(2 * np.sqrt(2 / np.pi) * (x + 0.044715 * x**3))


def erf_form(x):
    return 0.5 * x * (1 + erf(x / np.sqrt(2)))


def product(operands, depth=None):
    return operands.a[..., :depth].astype(np.float32) @ operands.b[:, :depth].astype(np.float32)


def judge(problem, exact, kernel):
    operands = (exact_operands if exact else real_operands)(problem, seed=3)
    result = kernel(operands)
    output = result if isinstance(result, Output) else Output(result.astype(np.float32))
    return Checker(problem, operands, exact).judge(output)


def sound(operands):
    return tanh_form(product(operands)).astype(np.float32)


def guarded(operands, damage):
    values = sound(operands)
    memory = np.full(values.nbytes + 2 * GUARD_BYTES, POISON, np.uint8)
    elements = memory.view(np.float32)
    first = GUARD_BYTES // 4
    damage(elements, first, values.reshape(-1))
    return between_guards(memory, np.float32, values.shape)


@both_data_sets
@pytest.mark.parametrize("problem", [SMALL, DEEP], ids=["small", "deep"])
def test_a_sound_kernel_passes(problem, exact):
    verdict = judge(problem, exact, sound)
    assert verdict.failure is None
    assert verdict.max_abs_error < 1e-4


@both_data_sets
@pytest.mark.parametrize("problem", [SMALL, DEEP], ids=["small", "deep"])
@pytest.mark.parametrize(
    "kernel",
    [product, lambda o: tanh_form(2 * product(o)), lambda o: tanh_form(product(o, -1))],
    ids=["no GELU", "doubled product", "dropped K tail"],
)
def test_wrong_arithmetic_fails(kernel, problem, exact):
    assert "elements are wrong" in judge(problem, exact, kernel).failure


@pytest.mark.parametrize("problem", [SMALL, DEEP], ids=["small", "deep"])
def test_neither_form_of_gelu_passes_for_the_other(problem):
    assert judge(problem, True, lambda o: erf_form(product(o))).failure
    erf_problem = dataclasses.replace(problem, epilogue="gelu_erf")
    assert judge(erf_problem, True, sound).failure
    assert not judge(erf_problem, True, lambda o: erf_form(product(o))).failure


@both_data_sets
def test_one_unwritten_element_is_named(exact):
    def all_but_the_last(memory, first, values):
        memory[first : first + values.size - 1] = values[:-1]

    failure = judge(SMALL, exact, lambda o: guarded(o, all_but_the_last)).failure
    assert failure.startswith("1 of 1517 elements")
    assert "row 36, column 40: got nan" in failure


@both_data_sets
def test_one_nan_fails(exact):
    def kernel(operands):
        values = sound(operands)
        values[0, 5, 7] = np.nan
        return values

    assert "row 5, column 7: got nan" in judge(SMALL, exact, kernel).failure


@pytest.mark.parametrize("where", ["past the end", "before the start"])
def test_one_write_outside_fails(where):
    def one_more(memory, first, values):
        memory[first : first + values.size] = values
        memory[first + values.size if where == "past the end" else first - 1] = 0

    assert (
        judge(SMALL, True, lambda o: guarded(o, one_more)).failure == "it wrote outside the output"
    )


def test_a_failure_gives_the_first_element_both_values_and_the_count():
    problem = Problem(20, 30, 8, batch=2, epilogue="none")
    operands = exact_operands(problem, 0)
    values = product(operands)
    right = values[1, 3, 4]
    values[1, [3, 9], [4, 1]] += 0.5
    failure = Checker(problem, operands, True).judge(Output(values)).failure
    assert failure.startswith("2 of 1200 elements")
    assert f"matrix 1, row 3, column 4: got {right + 0.5:.9g}, expected {right:.9g}" in failure


def test_without_an_epilogue_the_exact_data_allows_no_error():
    problem = dataclasses.replace(SMALL, epilogue="none")
    assert judge(problem, True, product).max_abs_error == 0
    assert judge(problem, True, lambda o: np.nextafter(product(o), np.float32(9))).failure


def test_a_16_bit_output_may_be_one_place_off_and_no_more():
    problem = dataclasses.replace(SMALL, out_dtype="bf16", epilogue="none")

    def off_by(places):
        def kernel(operands):
            bits = product(operands).astype(ml_dtypes.bfloat16).view(np.uint16) + np.uint16(places)
            return Output(bits.view(ml_dtypes.bfloat16))

        return judge(problem, True, kernel).failure

    assert not off_by(0)
    assert off_by(2)


@pytest.mark.parametrize("k", [1, 13, 2048, 65536])
def test_most_exact_sums_land_where_gelu_bends(k):
    sums = product(exact_operands(Problem(24, 24, k), 0))
    assert np.mean(np.abs(sums) <= 3) > 0.9
    assert np.mean(np.abs(sums) >= 0.5) > 0.4


def test_a_sampled_check_crosses_every_tile_and_finds_any_nan(monkeypatch):
    monkeypatch.setattr(reference, "WHOLE_UP_TO", 1000)
    problem = Problem(50, 43, 9)
    operands = exact_operands(problem, 0)
    checker = Checker(problem, operands, True)
    assert not checker.judge(Output(sound(operands))).failure
    for row in range(0, 50, 8):
        for column in range(0, 43, 8):
            wrong, unwritten = sound(operands), sound(operands)
            wrong[0, row : row + 8, column : column + 8] += 1
            unwritten[0, row + 1, column + 1] = np.nan
            assert checker.judge(Output(wrong)).failure
            assert checker.judge(Output(unwritten)).failure


@pytest.mark.parametrize("value", [np.inf, -np.inf])
def test_a_sampled_check_finds_any_infinity(value, monkeypatch):
    monkeypatch.setattr(reference, "WHOLE_UP_TO", 1000)
    problem = Problem(50, 43, 9)
    operands = exact_operands(problem, 0)
    for place in range(0, 50 * 43, 97):
        values = sound(operands)
        values.flat[place] = value
        assert f"got {value}" in Checker(problem, operands, True).judge(Output(values)).failure


@both_data_sets
def test_the_size_of_the_pieces_changes_no_verdict(exact, monkeypatch):
    monkeypatch.setattr(reference, "BLOCK_SIDE", 7)
    monkeypatch.setattr(reference, "BLOCK_ELEMENTS", 49)
    problem = Problem(20, 30, 40, batch=2, broadcast="b", layout="nt")
    assert judge(problem, exact, sound).failure is None
    assert "1200 of 1200" in judge(problem, exact, lambda o: sound(o) + 1).failure


def test_the_reference_activations_match_scipy():
    x = np.append(np.linspace(-40, 40, 20001), [-1e30, 1e30])
    for name, truth in (("gelu", tanh_form(x)), ("gelu_erf", erf_form(x)), ("silu", x * expit(x))):
        np.testing.assert_allclose(activate(name, x), truth, rtol=0, atol=1e-8)


def spoilt(problem, *places):
    def kernel(operands):
        values = product(operands)
        for place in places:
            values[place] += 1
        return values

    return judge(dataclasses.replace(problem, epilogue="none"), True, kernel).failure


@pytest.mark.parametrize(
    ("places", "pattern"),
    [
        ([np.s_[:, 32:48]], "rows 32-47 and every column"),
        ([np.s_[:, :, 69]], "every row and column 69"),
        ([np.s_[:, 1:4, 15::16]], "rows 1-3 and column 15 in every 16"),
        ([np.s_[:, [0, 1, 5], :2]], "rows 0-1, 5 and columns 0-1"),
        ([np.s_[:, [2, 5, 7, 11, 60], 0]], "5 rows from 2 to 60 and column 0"),
        (
            [np.s_[:, 16:32, :32], np.s_[:, 48:, 64:]],
            "rows 16-31, 48-63 and columns 0-31, 64-69, "
            "but only in 2 of 12 tiles of 16x32, at (16, 0), (48, 64)",
        ),
    ],
)
def test_the_wrong_elements_show_their_pattern(places, pattern):
    assert spoilt(Problem(64, 70, 8), *places).endswith(f"; they lie in {pattern}")


def test_a_pattern_names_its_matrices_and_is_left_out_where_it_adds_nothing():
    batch = Problem(4, 5, 8, batch=3)
    assert spoilt(batch, np.s_[1:, 3]).endswith("row 3 and every column of matrices 1-2")
    assert "lie" not in spoilt(batch, np.s_[:]) + spoilt(batch, np.s_[1, 2, 3])


def test_a_sample_gives_its_pattern_in_whole_tiles(monkeypatch):
    monkeypatch.setattr(reference, "WHOLE_UP_TO", 0)
    failure = spoilt(Problem(64, 70, 8), np.s_[:, 16:32, 8:24])
    assert failure.endswith("compared lie within rows 16-31 and columns 8-23")
