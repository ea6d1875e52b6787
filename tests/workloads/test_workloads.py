"""What holds for every workload."""

import ast

import numpy as np
import pytest
from support import ROOT

from jmbench.contender import as_stored
from jmbench.problem import OPS, Problem, rules_of
from jmbench.workloads import workload_of

PACKAGE = ROOT / "jmbench"


def problem_of(op, shape):
    rules = rules_of(op)
    experts = 3 if "experts" in rules.options else None
    return Problem(op=op, experts=experts, **rules.fields_of_shape(shape))


def comparisons_with_an_op(source):
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Compare | ast.MatchValue):
            constants = [each.value for each in ast.walk(node) if isinstance(each, ast.Constant)]
            if set(constants) & set(OPS):
                yield ast.unparse(node)


def test_nothing_outside_a_workload_asks_which_it_is():
    own_folders = [PACKAGE / "workloads" / op for op in OPS]
    others = (path for path in PACKAGE.rglob("*.py") if path.parent not in own_folders)
    sources = {path: path.read_text() for path in others}
    found = {path: list(comparisons_with_an_op(source)) for path, source in sources.items()}
    assert found == {path: [] for path in sources} != {}


def test_the_search_finds_each_way_of_asking():
    source = """
x = p.op != "gemm" or "attention" in ops or p.op in ("gemm", "other")
match p.op:
    case "gemm": pass
"""
    assert len(list(comparisons_with_an_op(source))) == 4


def test_every_folder_is_an_operation():
    assert {path.parent.name for path in PACKAGE.glob("workloads/*/workload.py")} == set(OPS)


@pytest.mark.parametrize("op", OPS)
def test_a_shape_reads_back_as_it_is_spelt(op):
    for rank in rules_of(op).ranks:
        problem = problem_of(op, tuple(range(2, 2 + rank)))
        assert problem_of(op, tuple(map(int, problem.shape.split("x")))) == problem


@pytest.mark.parametrize("op", OPS)
def test_the_buffers_are_as_large_as_what_is_stored_in_them(op):
    problem = problem_of(op, rules_of(op).shape_of_size(5))
    workload = workload_of(problem)
    stored = workload.stored(problem, workload.exact_operands(problem, 0))
    sizes = {name: array.nbytes for name, array in stored.items()}
    assert sizes.items() <= workload.operand_bytes(problem).items()


def test_a_large_operand_is_stored_transposed_whatever_its_edges():
    b = workload_of(Problem(1, 1, 1)).real_operands(Problem(1, 1031, 771, batch=2), 0).b
    stored = as_stored(b, "t")
    assert stored.flags.c_contiguous and stored.dtype == b.dtype
    assert stored.tobytes() == b.swapaxes(1, 2).tobytes()


def test_the_reference_of_a_thin_product_is_whole_and_in_order():
    problem = Problem(2, 70_001, 512, epilogue="none")
    operands = workload_of(problem).exact_operands(problem, 0)
    blocks = list(workload_of(problem).reference_blocks(problem, operands, True))
    found = np.concatenate([block.expected for block in blocks], axis=2)
    assert np.array_equal(found, operands.a.astype("float32") @ operands.b.astype("float32"))
