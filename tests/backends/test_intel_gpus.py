"""What can be shown of the code for Intel GPUs with no GPU driver at all."""

import dataclasses
import os
import shutil
import warnings
from unittest import mock

import pytest
from support import assert_passes, run_cli, target_of

from jmbench.backends import discovery, intel_sysfs, runtime
from jmbench.backends.recordings import recorded_device
from jmbench.errors import UnsupportedError
from jmbench.kernels.contender import KernelContender
from jmbench.kernels.planning import plan
from jmbench.kernels.selection import choose
from jmbench.kernels.target import Target
from jmbench.peers import onednn
from jmbench.problem import Problem

ADDRESS = "0000:03:00.0"


def directly(emulate):
    return Target(dataclasses.replace(target_of().device, launches_directly=True), emulate)


@pytest.mark.parametrize(
    ("emulate", "problem"),
    [
        (None, Problem(70, 130, 100, bias=True)),
        ("bmg", Problem(70, 130, 99, bias=True)),
        ("bmg", Problem(3, 70, 256, weights="q4_0")),
        ("bmg", Problem(40, 77, 64, op="attention", causal=True)),
    ],
)
def test_a_direct_launch_gives_right_results(monkeypatch, emulate, problem):
    monkeypatch.delattr(runtime.native(), "compile")  # the runtime's own route
    target = directly(emulate)
    assert_passes(KernelContender(choose(problem, target)[0], problem, target), problem)


def test_code_that_needs_the_runtimes_libraries_is_not_launched_directly(tmp_path):
    problem, target = Problem(8, 8, 8), directly(None)
    choice = choose(problem, target)[0]
    (tmp_path / "0.spv").write_bytes(f"{choice.kernel.entry}\0__devicelib_exp".encode())
    with pytest.raises(UnsupportedError, match="only the SYCL runtime"):
        discovery.backend_for(target.device).load(
            plan(choice, problem, target), [*tmp_path.iterdir()]
        )


@pytest.fixture
def sysfs(tmp_path, monkeypatch):
    def write(files, address=ADDRESS):
        for name, value in files.items():
            (tmp_path / address / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / address / name).write_text(f"{value}\n")

    monkeypatch.setattr(intel_sysfs, "PCI_DEVICES", tmp_path)
    return write


@pytest.mark.parametrize(
    ("clock", "reason"),
    [
        ("tile0/gt{}/freq0/act_freq", "tile0/gt0/freq0/throttle/reason_{}"),
        ("drm/card1/gt/gt{}/rps_act_freq_mhz", "drm/card1/gt/gt0/throttle_reason_{}"),
    ],
    ids=["xe", "i915"],
)
def test_the_clock_and_throttling_are_the_cards_own(sysfs, clock, reason):
    # The CPU gives the backend its queue.
    gpu = dataclasses.replace(target_of().device, kind="gpu", details={"pci_address": ADDRESS})
    backend = discovery.backend_for(gpu)
    sysfs({clock.format(0): 3000, reason.format("thermal"): 1}, address="0000:09:00.0")
    assert backend.conditions() == (None, None)
    sysfs({clock.format(0): 2400, clock.format(1): 0, reason.format("pl2"): 1})
    sysfs({reason.format("thermal"): 0, reason.format("ratl"): "?"})
    assert backend.conditions() == (2400, "power")
    sysfs({reason.format("thermal"): 1})
    assert backend.conditions() == (2400, "power, thermal")


def warnings_of(monkeypatch, selector, *gpus):
    devices = [*gpus, target_of().device]
    monkeypatch.setattr(discovery, "_sycl_devices", lambda: devices)
    monkeypatch.setattr(discovery, "_cuda_devices", list)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        discovery.find_devices(selector)
    return [str(each.message) for each in caught]


@pytest.mark.parametrize(
    ("driver", "is_old"),
    [("1.3.24595", True), ("24.39.31294.12", True), ("1.6.33276+16", False), ("1.15.39122", False)],
)
def test_an_old_driver_is_told_what_to_install(monkeypatch, sysfs, driver, is_old):
    gpu = dataclasses.replace(recorded_device("bmg"), driver=driver)
    found = warnings_of(monkeypatch, None, gpu)
    assert [driver in line and "25.13 or later" in line for line in found] == [True] * is_old
    assert not warnings_of(monkeypatch, "cpu", gpu)


def test_a_card_that_sycl_does_not_see_is_named(monkeypatch, sysfs):
    target_of()  # finds the CPU while it still can
    monkeypatch.setattr(runtime.dpctl(), "get_devices", lambda **_: [])
    sysfs({"vendor": "0x8086", "drm/renderD128/dev": "226:128"})
    sysfs({"vendor": "0x8086"}, address="0000:00:1f.0")
    sysfs({"vendor": "0x10de", "drm/renderD129/dev": "226:129"}, address="0000:09:00.0")
    (line,) = warnings_of(monkeypatch, None)
    assert f"{ADDRESS} is passed over" in line


def test_another_opencl_loader_on_the_library_path_does_not_hide_the_cpu(tmp_path):
    # Any other library will do for a loader that ignores OCL_ICD_FILENAMES.
    shutil.copy(runtime.native().__file__, tmp_path / runtime.OPENCL_LOADER)
    path = os.pathsep.join(filter(None, [str(tmp_path), os.environ.get("LD_LIBRARY_PATH")]))
    assert "opencl:cpu:0" in run_cli("devices", env=os.environ | {"LD_LIBRARY_PATH": path}).stdout


@pytest.mark.parametrize(
    ("opencl_gpus", "error", "says"),
    [([], UnsupportedError, "intel-opencl-icd"), (["one"], onednn.api.CallError, "status 5$")],
)
def test_onednn_is_skipped_if_it_fails_for_want_of_opencl(monkeypatch, opencl_gpus, error, says):
    library = mock.Mock()
    library.dnnl_version().contents.gpu_runtime = onednn.api.RUNTIME_SYCL
    monkeypatch.setattr(onednn.builds, "load", lambda for_gpu: library)
    engine = mock.Mock(**{"matmul.side_effect": onednn.api.CallError("status 5")})
    monkeypatch.setattr(onednn.api, "Engine", lambda *_: engine)
    gpu = dataclasses.replace(target_of().device, kind="gpu")
    monkeypatch.setattr(runtime.dpctl(), "get_devices", lambda **_: opencl_gpus)
    with pytest.raises(error, match=says):
        onednn.OnednnMatmul(Problem(8, 8, 8, dtype="int8", epilogue="none", bias=True), gpu)
