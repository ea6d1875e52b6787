"""A file that was written against the first release's headers still compiles."""

import subprocess
from pathlib import Path

import pytest
from libraries import host_compiler

from jmbench.backends.installed import build_info
from jmbench.kernels.building import include_dir


@pytest.mark.skipif(
    not Path(build_info()["compiler"]).exists(), reason="needs the compiler that built jmbench"
)
def test_the_released_names_compile():
    options = ["-std=c++20", "-fsyntax-only", "-w", f"-I{include_dir()}"]
    source = Path(__file__).with_name("headers-1.cpp")
    done = subprocess.run(
        [*host_compiler(build_info()), *options, source], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
