"""NVIDIA's kernels through ptxas, which needs no card."""

import json

import pytest
from support import rows_of

from jmbench.inspection.back_end import BuildError
from jmbench.inspection.nvidia import read_counts
from jmbench.kernels.defaults import TABLES


def test_default_kernels_multiply_on_tensor_cores_and_keep_everything_in_registers():
    table = json.loads((TABLES / "nvidia.json").read_text())
    names = {name for row in table for name in row["kernels"]}
    rows = rows_of("nvidia", *names)
    assert {row["kernel"] for row in rows} == names
    for row in rows:
        assert row["status"] == "passed", row
        assert bool(row["matrix_instructions"]) == bool(row["tile"]), row
        assert (row["spill_bytes"], row["private_bytes"], row["calls"]) == (0, 0, 0), row


def test_calls_and_spills_are_seen():
    ptx = "\tcall.uni (retval0), f, (p);\n\t@%p1 call g;\n\twmma.mma.sync.aligned {%f1};\n"
    report = "72 bytes stack frame, 40 bytes spill stores\nptxas info : Used 168 registers"
    counts = read_counts(ptx, report)
    assert (counts.calls, counts.matrix_instructions, counts.registers) == (2, 1, 168)
    assert (counts.spill_bytes, counts.private_bytes) == (40, 32)


def test_serialised_wgmma_is_a_failure():
    report = (
        "ptxas info    : (C7510) Potential Performance Loss: wgmma.mma_async instructions are "
        "serialized due to wgmma pipeline crossing function boundary in the function 'f'"
    )
    with pytest.raises(BuildError, match=r"serialized .* boundary$"):
        read_counts("", report)
