"""Which compiler a build takes and which runtime a run loads, with stand-ins for compilers."""

import importlib.util
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from support import ROOT

from jmbench.backends.installed import build_info
from jmbench.errors import UnavailableError
from jmbench.toolchain.compiler import find_toolchain

COMMIT = "0123456789abcdef" * 2 + "01234567"


def fake_compiler(root, name="clang++", libsycl="libsycl.so.9", takes_sycl=True):
    for folder in ("bin", "lib"):
        (root / folder).mkdir(parents=True)
    (root / "lib" / libsycl).touch()
    macros = "#define SYCL_LANGUAGE_VERSION 202012L" if takes_sycl else ""
    banner = f"nightly\\nclang version 22.0.0git ({COMMIT})\\nTarget: x86_64"
    compiler = root / "bin" / name
    compiler.write_text(
        f'#!/bin/sh\n[ "$1" = --version ] && printf "{banner}" || echo "{macros}"\n'
    )
    compiler.chmod(0o755)
    return compiler


@pytest.fixture
def bare(tmp_path, monkeypatch):
    """A machine with no compiler, an empty cache and no downloads."""
    monkeypatch.delenv("CXX", raising=False)
    for name, value in {
        "PATH": tmp_path / "path/bin",
        "XDG_CACHE_HOME": tmp_path,
        "JMBENCH_OFFLINE": 1,
    }.items():
        monkeypatch.setenv(name, str(value))
    return monkeypatch


def test_offline_with_no_compiler_says_what_to_do(bare):
    with pytest.raises(UnavailableError, match=r"JMBENCH_OFFLINE.*Put icpx on PATH"):
        find_toolchain()


def test_cxx_comes_before_icpx_unless_it_takes_no_sycl(bare, tmp_path):
    icpx = fake_compiler(tmp_path / "path", "icpx")
    assert find_toolchain().compiler == str(icpx)
    bare.setenv("CXX", str(fake_compiler(tmp_path / "gcc", "g++", takes_sycl=False)))
    assert find_toolchain().compiler == str(icpx)
    bare.setenv("CXX", f"{fake_compiler(tmp_path / 'llvm')} --gcc-toolchain=/opt/gcc")
    bare.setenv("CXXFLAGS", "-fsycl-targets=spir64_x86_64")
    toolchain = find_toolchain()
    assert toolchain.is_users and COMMIT in toolchain.version
    assert toolchain.sycl_library == str(tmp_path / "llvm/lib/libsycl.so.9")
    assert (toolchain.flags, toolchain.extra_flags) == (
        "--gcc-toolchain=/opt/gcc",
        "-fsycl-targets=spir64_x86_64",
    )


@pytest.mark.parametrize("part", ["bin/clang++", "bin/sycl-post-link", "lib/libLLVMCore.so.22"])
def test_a_compiler_rebuilt_under_the_same_version_is_another_toolchain(bare, tmp_path, part):
    bare.setenv("CXX", str(fake_compiler(tmp_path)))
    before = find_toolchain()
    for name, is_same in (("bin/jmbench", True), (part, False)):
        (tmp_path / name).touch()
        os.utime(tmp_path / name, (before.stamp + 60,) * 2)
        assert (find_toolchain() == before) == is_same


def test_the_runtime_packages_follow_the_compiler(bare, tmp_path):
    spec = importlib.util.spec_from_file_location(
        "provider", ROOT / "build_support/runtime_packages.py"
    )
    provider = importlib.util.module_from_spec(spec)
    bare.setattr(sys, "path", list(sys.path))
    spec.loader.exec_module(provider)
    assert "dpctl==0.21.*" in provider.dynamic_metadata({}, {})["dependencies"]
    bare.setenv("CXX", str(fake_compiler(tmp_path / "llvm")))
    assert "dpctl==0.22.*" in provider.dynamic_metadata({}, {})["dependencies"]
    assert "dpctl==0.20.*" in provider.runtime_packages("DPC++/C++ Compiler 2025.2.0")


def loaded_if_built_with(**changes):
    script = f"""
from jmbench.backends import installed, runtime
installed.build_info().update({changes!r})
try:
    runtime.native()
    print(*runtime.loaded_sycl_libraries())
except Exception as error:
    print(error)
"""
    return subprocess.run(
        [sys.executable, "-P", "-c", script], capture_output=True, text=True
    ).stdout.strip()


def test_a_users_compiler_brings_its_own_runtime_and_only_that():
    library = Path(build_info()["sycl_library"])
    if not library.exists():
        pytest.skip("needs the compiler that built jmbench")
    assert loaded_if_built_with(is_users=True) == str(library.resolve())
    assert loaded_if_built_with(is_users=False) != str(library.resolve())


def test_a_runtime_that_does_not_fit_says_what_to_install():
    if "libsycl.so.9" in build_info()["sycl_library"]:
        pytest.skip("this is the runtime that the test takes for missing")
    message = loaded_if_built_with(version="nightly", sycl_library="/missing/libsycl.so.9")
    assert "need its libsycl.so.9" in message
    assert "pip install 'dpctl==0.22.*'" in message


@pytest.mark.parametrize(
    ("fault", "build", "make", "status", "run_exit", "compare_exit", "expected"),
    [
        ("wrong", "true", "true", "passed", 0, 0, 0),
        ("wrong", "true", "true", "failed", 1, 0, 1),
        ("wrong", "true", "true", "crashed", 1, 0, 125),
        ("crash", "true", "true", "timeout", 1, 0, 1),
        ("crash", "false", "true", "crashed", 1, 0, 125),
        ("crash", "true", "false", "crashed", 1, 0, 125),
        ("wrong", "true", "true", "skipped", 3, 0, 125),
        ("wrong", "true", "true", "skipped", 2, 0, 128),
        ("slower", "true", "true", "passed", 0, 1, 1),
        ("slower", "true", "true", "passed", 0, 0, 0),
        ("nonsense", "true", "true", "passed", 0, 0, 128),
    ],
)
@pytest.mark.parametrize("base", ["--baseline", "--against"])
def test_a_bisect_step(
    tmp_path, base, fault, build, make, status, run_exit, compare_exit, expected
):
    (tmp_path / "Makefile").write_text(f'build:\n\ttest "$$CXX" = {tmp_path}/clang++ && {make}\n')
    stand_in = tmp_path / ".venv/bin/jmbench"
    stand_in.parent.mkdir(parents=True)
    results = json.dumps({"results": [{"status": status, "base": {"samples_ms": [1]}}]})
    if base == "--against" and fault == "slower":
        run_exit = run_exit or compare_exit  # the run gives the verdict too
    stand_in.write_text(
        f'#!/bin/sh\n[ "$1" = compare ] && exit {compare_exit}\n'
        f"for last; do :; done\necho '{results}' > \"$last\"\nexit {run_exit}\n"
    )
    stand_in.chmod(0o755)
    options = ["--fault", fault, "--build", build, "--cxx", "clang++", "--checkout", tmp_path]
    command = [
        sys.executable,
        ROOT / "scripts/bisect_compiler.py",
        *options,
        base,
        "Makefile",
    ]
    environment = {name: value for name, value in os.environ.items() if "MAKE" not in name}
    step = subprocess.run([*command, "--", "--size", "8"], cwd=tmp_path, env=environment)
    assert step.returncode == expected
