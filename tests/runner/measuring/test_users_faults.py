"""A user's kernel with a knob for its faults. It is compiled once, for all of these."""

import json
import os
import shutil
from pathlib import Path

import pytest
from support import run_cli

import jmbench
from jmbench.backends.installed import build_info
from jmbench.kernels import building

pytestmark = pytest.mark.skipif(
    not Path(build_info()["compiler"]).exists(), reason="needs the compiler that built jmbench"
)
FAULTS = {
    0: ("passed", ""),
    1: ("failed", "(launch 2; the earlier ones were right)"),
    2: ("failed", "got nan"),
    3: ("failed", "wrong on the random data"),
    4: ("failed", "it wrote outside its scratch buffer"),
    5: ("failed", "it wrote outside its A buffer"),
    6: ("failed", "it changed its input B"),
    7: ("crashed", "SIGILL"),
    8: ("crashed", "no plan today"),
    10: ("skipped", "it would rather not"),
}
PRODUCT = """#include "settings.hpp"
JM_INLINE float product(const jm::GemmArgs& args, jm::Index row, jm::Index column) {
  float sum = kStart;
  for (jm::Index k = 0; k < args.k; ++k)
    sum += float(*args.a.at<jm::bf16>(0, row, k)) * float(*args.b.at<jm::bf16>(0, k, column));
  return sum;
}
"""
SETTINGS = """constexpr float kStart = 0;
#ifdef __SYCL_DEVICE_ONLY__
#include DEVICE_HEADER
#endif
"""
CASE = ["--kernel-file", "faulty.cpp", "--size", 8, "--epilogue", "none", "--device", "cpu"]
CASE += ["--iterations", 3, "--min-time", 0.01, "--no-peak"]


def run_in(folder, *arguments):
    return run_cli(*arguments, cwd=folder, env=os.environ | {"XDG_CACHE_HOME": str(folder)})


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("a user's folder")
    shutil.copy(Path(__file__).with_name("faulty.cpp"), folder)
    (folder / "detail").mkdir()
    (folder / "detail/product.hpp").write_text(PRODUCT)
    (folder / "settings.hpp").write_text('#define DEVICE_HEADER "device.hpp"\n' + SETTINGS)
    (folder / "device.hpp").write_text("\n")
    faults = ",".join(map(str, FAULTS))
    result = run_in(folder, *CASE, "--blocking", f"fault={faults}", "--json", "run.json")
    assert result.returncode == 1, result.stderr
    return folder


@pytest.fixture
def moved(built, tmp_path, monkeypatch):
    """A copy of the folder and its cache, where a compilation is only announced."""

    def announce(*_):
        raise jmbench.UnavailableError("built again")

    shutil.copytree(built, tmp_path, dirs_exist_ok=True)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setattr(building, "_compile", announce)
    monkeypatch.chdir(tmp_path)
    return tmp_path


def list_cases():
    terms = {"size": 8, "epilogue": "none", "device": "cpu", "blocking": "fault=0"}
    return list(jmbench.run(kernel_file="faulty.cpp", list=True, **terms)["reason"])


@pytest.mark.parametrize("fault", FAULTS)
def test_only_the_sound_kernel_gets_a_time(built, fault):
    rows = json.loads((built / "run.json").read_text())["results"]
    (row,) = [row for row in rows if row["case_id"].endswith(f"fault={fault}")]
    status, reason = FAULTS[fault]
    assert row["status"] == status
    assert reason in (row["reason"] or "")
    assert (row["ms_per_iteration"] is not None) == (fault == 0)


def test_a_loop_in_plan_is_that_cases_timeout(built):
    result = run_in(built, *CASE, "--blocking", "fault=9", "--timeout", 0.2, "--json", "-")
    (row,) = json.loads(result.stdout)["results"]
    assert (row["status"], row["reason"]) == ("timeout", "no answer for 0.2 s")


@pytest.mark.parametrize(
    ("pattern", "kept_bytes"),
    [
        ("settings.hpp", 1),
        ("device.hpp", 0),
        ("jmbench/kernels/*/kernel.so", 5000),
        ("jmbench/kernels/*/kernels.json", 0),
        ("jmbench/kernels/*/manifest.json", 0),
        ("jmbench/kernels/*/kernel/0.spv", 9),
    ],
)
def test_an_edited_header_or_a_damaged_cache_is_built_again(moved, pattern, kept_bytes):
    assert list_cases() == ["only listed"]
    (path,) = moved.glob(pattern)
    os.truncate(path, kept_bytes)
    with pytest.raises(jmbench.UnavailableError, match="built again"):
        list_cases()


def test_a_run_is_not_resumed_with_another_kernel(moved):
    run = json.loads((moved / "run.json").read_text())
    run["environment"]["resume"] |= {"folder": str(moved), "kernel_file": "an earlier digest"}
    run["environment"]["options"]["blocking"] = "fault=0"
    (moved / "run.json").write_text(json.dumps(run))
    with pytest.raises(jmbench.InputError, match="--kernel-file names has changed"):
        jmbench.run(resume="run.json")
