"""The kernel's accounts, as made-up files."""

import os
import types

import pytest

from jmbench.runner.measuring import disturbance
from jmbench.runner.measuring.disturbance import QUOTA, RUN_QUEUE, STEAL, Disturbance, read_waits

TICKS = os.sysconf("SC_CLK_TCK")


def write(root, delay=0.0, steal=0.0, version_1=0.0, version_2=0.0):
    """Each is in seconds. Core 2 is not ours."""
    cores = {0: steal, 1: steal, 2: 9 * steal}
    files = {
        "self/task/1/schedstat": "5000 7 1",
        "self/task/2/schedstat": f"5000 {int(delay * 1e9)} 1",
        "stat": "\n".join(f"cpu{i} 1 2 3 4 5 6 7 {int(s * TICKS)} 0 0" for i, s in cores.items()),
        "self/cgroup": "2:cpu,cpuacct:/job\n0::/pod/job\n",
        "cpu,cpuacct/job/cpu.stat": f"nr_throttled 3\nthrottled_time {int(version_1 * 2e9)}",
        "pod/cpu.stat": f"usage_usec 9\nthrottled_usec {int(version_2 * 2e6)}",
    }
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)


@pytest.mark.parametrize(
    ("account", "cause"),
    [("delay", RUN_QUEUE), ("steal", STEAL), ("version_1", QUOTA), ("version_2", QUOTA)],
)
def test_each_cause_is_measured_and_named(account, cause, tmp_path, monkeypatch):
    monkeypatch.setattr(disturbance, "PROC", tmp_path)
    monkeypatch.setattr(disturbance, "CGROUPS", tmp_path)
    monkeypatch.setattr(os, "sched_getaffinity", lambda pid: {0, 1})
    clock = types.SimpleNamespace(perf_counter=iter([10, 12]).__next__)
    monkeypatch.setattr(disturbance, "time", clock)
    meter = Disturbance()
    write(tmp_path, **{account: 3.0})
    with meter.watching():
        write(tmp_path, **{account: 4.0})
    assert meter.worst() == (0.5, cause)


def test_this_kernels_accounts_are_read():
    assert (RUN_QUEUE, str(os.getpid())) in read_waits()
