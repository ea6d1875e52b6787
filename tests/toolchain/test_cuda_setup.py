"""What is said when something that NVIDIA needs is missing, and how its tools are found."""

import enum
import subprocess
import sys
import types

import pytest

from jmbench.backends import cuda_driver
from jmbench.errors import UnavailableError
from jmbench.toolchain import cuda

Status = enum.IntEnum(
    "Status",
    {"CUDA_SUCCESS": 0, "CUDA_ERROR_NO_DEVICE": 100, "CUDA_ERROR_UNSUPPORTED_PTX_VERSION": 222},
)


@pytest.fixture
def install_driver(monkeypatch):
    def install(**functions):
        working = {
            "CUDA_VERSION": 13000,
            "cuInit": lambda flags: (Status.CUDA_SUCCESS,),
            "cuDriverGetVersion": lambda: (Status.CUDA_SUCCESS, 13000),
        }
        bindings = types.SimpleNamespace(driver=types.SimpleNamespace(**working | functions))
        monkeypatch.setitem(sys.modules, "cuda.bindings", bindings)

    cuda_driver.driver.cache_clear()
    yield install
    cuda_driver.driver.cache_clear()


def no_library(flags):
    raise RuntimeError("Failed to dlopen libcuda.so.1")


@pytest.mark.parametrize(
    ("functions", "complaint"),
    [
        ({"cuInit": no_library}, "no NVIDIA driver"),
        ({"cuInit": lambda flags: (Status.CUDA_ERROR_NO_DEVICE,)}, "offers no device"),
        ({"cuDriverGetVersion": lambda: (Status.CUDA_SUCCESS, 11080)}, "too old"),
        ({"cuModuleLoadData": lambda ptx: (Status(222), None)}, "too old"),
    ],
)
def test_an_unfit_driver_is_named_in_one_line(install_driver, functions, complaint):
    install_driver(**functions)
    with pytest.raises(UnavailableError, match=complaint) as caught:
        cuda_driver.call("cuModuleLoadData", b"")
    assert "\n" not in str(caught.value)


@pytest.mark.parametrize(
    ("bindings", "release", "advice"),
    [(13000, 12040, ["pip install 'cuda-bindings<13'"]), (12090, 12000, []), (12090, 13000, [])],
)
def test_bindings_too_new_for_the_driver_say_what_to_install(
    install_driver, recwarn, bindings, release, advice
):
    install_driver(CUDA_VERSION=bindings, cuDriverGetVersion=lambda: (Status(0), release))
    cuda_driver.driver()
    assert [str(each.message).partition("run: ")[2] for each in recwarn] == advice


def test_a_missing_extra_is_named(install_driver, monkeypatch):
    monkeypatch.setitem(sys.modules, "cuda.bindings", None)
    with pytest.raises(UnavailableError, match=r"jmbench\[cuda\]"):
        cuda_driver.driver()


def write_script(path, body):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)


def make_toolkit(root, release):
    write_script(root / "bin/ptxas", f"echo 'Cuda compilation tools, release {release}, V1'")
    write_script(root / cuda.LIBDEVICE, "")
    return root


@pytest.fixture
def no_toolkit(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path / "on path"))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setenv("JMBENCH_OFFLINE", "1")
    for name in ("CUDA_PATH", "CUDA_HOME"):
        monkeypatch.delenv(name, raising=False)


@pytest.mark.parametrize(("release", "usable"), [("11.8", False), ("12.8", True), ("13.0", True)])
def test_a_named_toolkit_is_used_if_recent(no_toolkit, monkeypatch, tmp_path, release, usable):
    monkeypatch.setenv("CUDA_HOME", str(make_toolkit(tmp_path / "toolkit", release)))
    assert cuda.find_toolkit() == (tmp_path / "toolkit" if usable else None)


def test_nvcc_on_the_path_may_be_a_wrapper(no_toolkit, tmp_path):
    toolkit = make_toolkit(tmp_path / "a toolkit", "13.0")
    write_script(tmp_path / "on path/nvcc", f"echo '#$ _HERE_={toolkit}/bin' >&2")
    assert cuda.find_toolkit() == toolkit
    cuda.lay_out(toolkit, tmp_path / "laid out")
    assert b"release 13.0" in subprocess.check_output([tmp_path / "laid out/bin/ptxas"])


def test_offline_the_build_leaves_nvidia_out_and_says_so(no_toolkit, tmp_path):
    command = [sys.executable, "-m", cuda.__name__, tmp_path / "laid out"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == cuda.NO_TOOLS
    assert "leaving NVIDIA out" in done.stderr
    assert not (tmp_path / "cache").exists()
