import tracemalloc

import numpy as np
import pytest

from jmbench.backends import host
from jmbench.contender import Output
from jmbench.problem import Problem
from jmbench.runner.measuring.check import Checker
from jmbench.workloads import workload_of

MIB = 1 << 20


@pytest.mark.parametrize(
    "problem",
    [
        Problem(32, 400_000, 1),
        Problem(12_000_000, 1, 1),
        Problem(2, 2, 12_000_000),
        Problem(2, 2, 2, batch=3_000_000),
        Problem(100_000, 1, 128, op="attention", epilogue="none"),
    ],
    ids=lambda problem: problem.shape,
)
def test_the_check_works_in_pieces_of_bounded_size(problem):
    workload = workload_of(problem)
    checker = Checker(problem, workload.real_operands(problem, 0), exact=False)
    output = Output(np.zeros(workload.output_shape(problem), np.float32))
    tracemalloc.start()
    try:
        assert f"of {output.values.size} elements are wrong" in checker.judge(output).failure
        assert tracemalloc.get_traced_memory()[1] < 128 * MIB
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    ("line", "folder", "cached", "no_limit"),
    [
        ("0::/job/step", "", "inactive_file", "max"),
        ("4:memory:/job/step", "memory", "total_active_file", 2**63),
    ],
    ids=["version 2", "version 1"],
)
def test_a_limit_on_any_enclosing_cgroup_counts(
    line, folder, cached, no_limit, tmp_path, monkeypatch
):
    (tmp_path / "cgroup").write_text(f"1:cpu:/other\n{line}\n")
    monkeypatch.setattr(host, "OWN_CGROUPS", tmp_path / "cgroup")
    monkeypatch.setattr(host, "CGROUP_ROOT", tmp_path)
    limit, used = host.CGROUP_FILES[folder]
    for group, most in (("job/step", no_limit), ("job", 9 * MIB)):
        path = tmp_path / folder / group
        path.mkdir(parents=True, exist_ok=True)
        (path / limit).write_text(f"{most}\n")
        (path / used).write_text(f"{5 * MIB}\n")
        (path / "memory.stat").write_text(f"anon 7\n{cached} {2 * MIB}\n")
    assert host.available_memory() == 6 * MIB
