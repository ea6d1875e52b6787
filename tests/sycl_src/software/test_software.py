"""Whole programs in plain joint_matrix, on the software that stands in for it."""

import functools
import os
import re
import shlex
import subprocess
from pathlib import Path

import pytest
from libraries import host_compiler
from support import needs_compiler, run_cli

from jmbench.backends.installed import build_info
from jmbench.kernels.building import compiler_itself, include_dir, program_variables
from jmbench.kernels.families import EMULATED_AS, recorded_device

pytestmark = needs_compiler
HERE = Path(__file__).parent


def test_every_operation_gives_what_the_host_computes():
    model = recorded_device(EMULATED_AS["pvc"])
    flags = [f"-DARCHITECTURE={model.architecture}"]
    done = run_cli("emulate", "pvc", HERE / "operations.cpp", "--", *flags)
    assert done.returncode == 42, done.stderr
    query, *lines = done.stdout.splitlines()
    assert query == f"{len(model.combinations)} combinations"
    assert [line for line in lines if not line.endswith(": right")] == []
    assert len(lines) == 17


def test_the_combinations_are_the_recorded_ones(tmp_path):
    def extent(row, axis):
        most = getattr(row, f"max_{axis}size")
        return f"(1-{most})" if most else str(getattr(row, f"{axis}size"))

    recorded = [
        " ".join([family, r.atype, r.btype, r.ctype, r.dtype, *(extent(r, axis) for axis in "mnk")])
        for family, name in EMULATED_AS.items()
        for r in recorded_device(name).combinations
    ]
    options = ["-w", f"-I{include_dir()}", HERE / "combinations.cpp", "-o", tmp_path / "print"]
    subprocess.run([*host_compiler(build_info()), "-O0", *options], check=True)
    printed = subprocess.check_output([tmp_path / "print"], text=True)
    assert sorted(printed.splitlines()) == sorted(recorded)


@pytest.fixture(scope="module")
def breaches(tmp_path_factory):
    """Builds breaches.cpp as a user would, and runs it. As nvidia it ends by aborting."""

    @functools.cache
    def run(family):
        program, lanes = tmp_path_factory.mktemp(family) / "breaches", {"pvc": 16, "nvidia": 32}
        flags = shlex.split(run_cli("emulate", family, "--cflags").stdout)
        flags += ["-fsycl", "-std=c++20", "-O2", f"-DLANES={lanes[family]}", "-o", program]
        subprocess.run([*compiler_itself(), *flags, "breaches.cpp"], check=True, cwd=HERE)
        command = [program, *(["abort"] if family == "nvidia" else [])]
        variables = os.environ | program_variables()
        return subprocess.run(command, capture_output=True, text=True, env=variables)

    return run


def said_of(case, done):
    return dict(line.split("=") for line in done.stdout.splitlines())[case]


@pytest.mark.parametrize(
    ("family", "case"),
    [
        *(
            ("pvc", case)
            for case in ("none", "checked", "packed", "copy", "prefetch", "coordinates")
        ),
        ("nvidia", "none"),
        ("nvidia", "short stride"),
    ],
)
def test_what_the_family_allows_is_let_through(breaches, family, case):
    assert said_of(case, breaches(family)) == ""


@pytest.mark.parametrize(
    ("family", "case", "operation", "evidence"),
    [
        ("pvc", "combination", "mad", "for these types pvc has (1-8)x16x16, 16x16x16, 1x64x16"),
        (
            "pvc",
            "sub-group size",
            "fill",
            "4 work-items, and pvc needs a whole sub-group of 16 or 32",
        ),
        ("pvc", "absent lanes", "load", "8 of 16 did"),
        ("pvc", "stride by lane", "load", "the stride differs"),
        ("pvc", "value by lane", "fill", "the value differs"),
        ("pvc", "alignment", "load", "6 bytes past a multiple of 16"),
        ("pvc", "stride", "load", "130 bytes apart, and pvc needs a multiple of 16"),
        ("pvc", "overlap", "load", "16 bytes apart, and 32 bytes long"),
        ("pvc", "short stride", "load", "32 bytes apart, and pvc needs at least 64"),
        ("pvc", "cut off", "load", "64 bytes apart, but each ends 80 bytes past"),
        ("pvc", "accumulator layout", "load", "as row_major or col_major"),
        ("pvc", "checked base", "load_checked", "32 bytes past a multiple of 64"),
        (
            "pvc",
            "checked stride",
            "load_checked",
            "132 bytes apart, and pvc needs a multiple of 16",
        ),
        ("pvc", "long stride", "load_checked", "33554432 bytes apart, and pvc needs at most"),
        ("pvc", "checked width", "load_checked", "32 bytes wide"),
        ("pvc", "checked column", "load_checked", "2 bytes into a row"),
        ("pvc", "checked height", "load_checked", "the matrix has 0 rows"),
        ("pvc", "checked local", "load_checked", "to global memory only"),
        ("nvidia", "alignment", "load", "6 bytes past a multiple of 32"),
        ("nvidia", "checked", "load_checked", "nvidia does not have this form"),
        ("nvidia", "packed", "load", "does not have the layout ext_intel_packed"),
        ("nvidia", "copy", "copy", "of the same type and use"),
        ("nvidia", "prefetch", "prefetch", "nvidia does not have this form"),
        ("nvidia", "coordinates", "apply", "nvidia does not have this form"),
    ],
)
def test_a_breach_names_its_line_operation_and_value(breaches, family, case, operation, evidence):
    said = said_of(case, breaches(family))
    line, call = re.match(r"breaches\.cpp:(\d+): (\w+) of ", said).groups()
    assert call == f"joint_matrix_{operation}"
    assert call in (HERE / "breaches.cpp").read_text().splitlines()[int(line) - 1]
    assert evidence in said


@pytest.mark.parametrize("family", ["pvc", "nvidia"])
def test_a_breach_means_status_1_however_the_program_ends(breaches, family):
    done = breaches(family)
    assert done.returncode == 1
    assert f"jmbench: {family} hardware would not run this: breaches.cpp:" in done.stderr
    assert "mad of 16x4x16 (MxNxK) in bf16, bf16, fp32, fp32 (A, B, C, D)" in done.stderr


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("xe x.cpp", "amx"),
        ("pvc", "either a C++ file or --cflags"),
        ("pvc x.cpp --cflags", "either a C++ file or --cflags"),
        ("pvc missing.cpp", "there is no file missing.cpp"),
        ("pvc broken.cpp", "broken.cpp:1:9: error"),
    ],
)
def test_refusals(tmp_path, arguments, cause):
    (tmp_path / "broken.cpp").write_text("int x = undeclared;\n")
    done = run_cli("emulate", *arguments.split(), cwd=tmp_path)
    assert (done.returncode, done.stdout) == (2, "")
    assert cause in done.stderr
