import pytest

from jmbench.errors import InputError
from jmbench.reports.compare.code_comparison import compare_code, parse_inspection
from jmbench.reports.compare.gate import Gate

KERNEL = {"family": "pvc", "kernel": "tiled", "dtype": "bf16", "status": "passed"} | {
    "matrix_instructions": 32,
    "registers": 128,
    "spill_bytes": 64,
    "private_bytes": 0,
    "local_bytes": 0,
    "instructions": 10914,
    "loop_instructions": 80,
    "loop_matrix_instructions": 32,
    "loop_opcodes": {"dpas": 32, "send": 20, "mov": 28},
    "eu_fusion": True,
}


def outcomes(base, new, **gate):
    sides = (parse_inspection({"kernels": side}, "code.json") for side in (base, new))
    return [(each.verdict, each.regression) for each in compare_code(*sides, Gate(**gate))]


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({}, ("same", False)),
        ({"registers": 256, "spill_bytes": 0}, ("changed", False)),
        ({"matrix_instructions": 16}, ("changed", False)),
        ({"spill_bytes": None}, ("changed", False)),
        ({"matrix_instructions": 0}, ("downgraded", True)),
        ({"spill_bytes": 128}, ("spills", True)),
        ({"private_bytes": 16}, ("private", True)),
        ({"instructions": 4297}, ("changed", False)),
        ({"loop_instructions": 87}, ("changed", False)),
        ({"loop_instructions": 150, "loop_matrix_instructions": 64}, ("changed", False)),
        ({"loop_instructions": 89}, ("loop", True)),
        ({"loop_instructions": 50, "loop_matrix_instructions": 16}, ("loop", True)),
        ({"eu_fusion": False}, ("unfused", True)),
        ({"status": "failed", "registers": None}, ("broken", True)),
        ({"status": "skipped"}, ("missing", True)),
    ],
)
def test_worse_code_is_a_regression(change, expected):
    assert outcomes([KERNEL], [KERNEL | change]) == [expected]


def test_a_loop_that_grew_shows_what_it_gained():
    grown = {"loop_instructions": 142, "loop_opcodes": {"dpas": 32, "send": 18, "mov": 92}}
    sides = (parse_inspection({"kernels": [row]}, "code.json") for row in (KERNEL, KERNEL | grown))
    (outcome,) = compare_code(*sides, Gate())
    assert outcome.changes == "loop_instructions 80 -> 142; in the loop: mov +64, send -2"


def test_a_file_without_the_loop_is_not_a_change():
    released = {name: KERNEL[name] for name in list(KERNEL)[:9]}
    assert outcomes([released], [KERNEL]) == [("same", False)]


def test_kernels_that_come_and_go():
    assert outcomes([KERNEL], [KERNEL | {"dtype": "fp16"}]) == [("new", False), ("missing", True)]
    assert outcomes([KERNEL | {"status": "failed"}], [KERNEL]) == [("changed", False)]


def test_the_gate_applies():
    worse = [KERNEL | {"spill_bytes": 128}]
    assert outcomes([KERNEL], worse, fail_on=["broken"]) == [("spills", False)]
    assert outcomes([KERNEL], worse, expected=["pvc/*"]) == [("spills", False)]


def test_a_damaged_file_is_refused_by_name():
    with pytest.raises(InputError, match=r"code\.json is damaged: kernel 1 has no valid registers"):
        outcomes([KERNEL | {"registers": "many"}], [])
