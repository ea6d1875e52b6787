"""A CPU that has AVX512-BF16, under a driver that may compile for a CPU without it."""

import json
import os
import signal
import subprocess
from types import SimpleNamespace

import pytest
from support import run_cli

from jmbench.backends import bf16_trial, host
from jmbench.backends.installed import device_code_dir

pytestmark = pytest.mark.skipif(
    not (device_code_dir() / "simd_avx512_bf16").exists(), reason="simd_avx512_bf16 is not built"
)


@pytest.mark.skipif("avx512_bf16" not in host.vector_units(), reason="needs AVX512-BF16")
def test_a_driver_that_compiles_for_an_older_cpu_gets_the_plain_kernel(tmp_path):
    env = os.environ | {"CL_CONFIG_CPU_TARGET_ARCH": "skx", "XDG_CACHE_HOME": str(tmp_path)}
    arguments = ["--size", 256, "--device", "cpu", "--check-only", "--no-save", "--json", "-"]
    (row,) = json.loads(run_cli(*arguments, env=env).stdout)["results"]
    assert (row["kernel"], row["status"]) == ("simd_avx512", "passed")


@pytest.mark.parametrize(
    ("status", "refuses", "trials"),
    [(0, False, 2), (-signal.SIGABRT, True, 2), (-signal.SIGKILL, False, 3), (1, False, 3)],
)
def test_only_the_drivers_own_answer_is_kept(status, refuses, trials, tmp_path, monkeypatch):
    commands = []

    def run(command, **_):
        commands.append(command)
        return subprocess.CompletedProcess(command, status)

    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setattr(subprocess, "run", run)
    for driver in ("2025.3", "2025.3", "2026.2"):
        device = SimpleNamespace(name="a CPU", driver_version=driver, filter_string="opencl:cpu:0")
        assert bf16_trial.driver_refuses(device) == refuses
    assert len(commands) == trials
