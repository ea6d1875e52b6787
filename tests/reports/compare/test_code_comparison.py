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
        ({"status": "failed", "registers": None}, ("broken", True)),
        ({"status": "skipped"}, ("missing", True)),
    ],
)
def test_worse_code_is_a_regression(change, expected):
    assert outcomes([KERNEL], [KERNEL | change]) == [expected]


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
