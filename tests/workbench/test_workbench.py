"""A user's own kernel, from new-kernel to a reproducer. Each compile takes some seconds."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest
from support import ROOT, needs_compiler, run_cli

from jmbench.toolchain import cuda

pytestmark = needs_compiler
CASE = ["--shape", "45x70x99", "--bias", "--layout", "nt", "--device", "cpu", "--check-only"]


@pytest.fixture(scope="module")
def bench(tmp_path_factory):
    """A folder with mine.cpp in it, and a cache of its own."""
    folder = tmp_path_factory.mktemp("a bench")

    def jmbench(*arguments):
        return run_cli(*arguments, cwd=folder, env=os.environ | {"XDG_CACHE_HOME": str(folder)})

    jmbench.folder = folder
    assert jmbench("new-kernel", "mine").returncode == 0
    return jmbench


def only_row(path):
    (row,) = json.loads(path.read_text())["results"]
    return row


def run_reproducer(bench, results, name):
    made = bench(
        "repro", results, "--case", only_row(bench.folder / results)["case_id"], "--out", name
    )
    assert made.returncode == 0, made.stderr
    moved = shutil.move(bench.folder / name, bench.folder / f"{name} elsewhere")
    files = {path: path.read_bytes() for path in Path(moved).rglob("*") if path.is_file()}
    assert [path.name for path in files if path.suffix == ".spv"] == ["kernel.spv"]
    assert not [path for path in files if path.parent.name in ("ladder", "lowbit", "attention")]
    for folder in (ROOT, Path.home(), bench.folder):
        assert not [p for p, text in files.items() if p.suffix != ".spv" and bytes(folder) in text]
    assert "${CXX:-icpx}" in (Path(moved) / "build.sh").read_text()
    _, build, run = made.stdout.splitlines()
    subprocess.run(build, shell=True, cwd=moved, check=True)
    return subprocess.run(run, shell=True, cwd=moved, capture_output=True, text=True, env={})


def test_the_starter_passes_and_is_compiled_once(bench):
    first, second = (bench("--kernel-file", "mine.cpp", *CASE, "--json", "ok.json") for _ in "12")
    assert (first.returncode, second.returncode) == (0, 0), first.stderr
    assert "compiling" in first.stderr
    assert "compiling" not in second.stderr
    row = only_row(bench.folder / "ok.json")
    assert (row["kernel"], row["status"], row["tile"]) == ("mine", "passed", "16x16x32")


def test_tune_takes_a_file_and_saves_nothing(bench):
    done = bench("tune", "--kernel-file", "mine.cpp", "--size", 64, "--min-time", 0.05)
    assert done.returncode == 0, done.stderr
    assert "ms  mine" in done.stdout
    assert not Path(os.environ["JMBENCH_TUNING"]).exists()


def test_a_gemm_kernel_is_not_given_attention(bench):
    result = bench(
        "--kernel-file", "mine.cpp", "--op", "attention", "--shape", "1x1x64x64x64", "--no-save"
    )
    assert result.returncode == 3
    assert "mine.cpp has no kernel for attention, only for gemm" in result.stdout + result.stderr


def test_a_planted_fault_is_named_and_its_reproducer_fails_the_same_way(bench):
    source = (bench.folder / "mine.cpp").read_text()
    faulty = source.replace("k < args.k;", "k < args.k - kDropped * (top > 0);")
    (bench.folder / "fault.hpp").write_text("constexpr int kDropped = 3;\n")
    (bench.folder / "faulty.cpp").write_text('#include "fault.hpp"\n' + faulty)

    result = bench("--kernel-file", "faulty.cpp", *CASE, "--json", "bad.json")
    row = only_row(bench.folder / "bad.json")
    assert (result.returncode, row["status"]) == (1, "failed")
    assert "the first is at row 32, column " in row["reason"]
    assert "--kernel-file faulty.cpp" in row["reproduce"]

    again = run_reproducer(bench, "bad.json", "bad")
    assert "warning" not in again.stdout
    assert again.returncode == 1
    assert f"FAILED: {row['reason'].partition('; they lie in rows 32-44')[0]}" in again.stdout


def test_a_block_that_was_not_built_is_compiled_and_its_reproducer_passes(bench):
    blocking = ["--kernel", "simd_avx2", "--blocking", "sg=3x32x16 wg_k=32", "--out-dtype", "bf16"]
    result = bench(*CASE, *blocking, "--batch", 2, "--json", "sg.json")
    assert result.returncode == 0, result.stderr
    assert only_row(bench.folder / "sg.json")["blocking"].startswith("sg=3x32x16 wg_m=")
    document = json.loads((bench.folder / "sg.json").read_text())
    document["environment"]["devices"][0]["driver"] = "1.0"
    (bench.folder / "sg.json").write_text(json.dumps(document))
    again = run_reproducer(bench, "sg.json", "sound")
    assert again.returncode == 0
    assert "warning: the case ran on another driver, 1.0" in again.stdout
    assert "passed" in again.stdout


@pytest.mark.skipif(not cuda.find_toolkit(), reason="needs a CUDA toolkit")
def test_the_starter_compiles_for_nvidias_tensor_cores(bench):
    result = bench("inspect", "--kernel-file", "mine.cpp", "--family", "nvidia", "--json")
    (row,) = json.loads(result.stdout)["kernels"]
    assert (row["status"], row["matrix_instructions"]) == ("passed", 4)


def test_a_compile_error_is_shown_as_the_compiler_gave_it(bench):
    (bench.folder / "broken.cpp").write_text("\nint x = undeclared;\n")
    result = bench("--kernel-file", "broken.cpp", *CASE, "--no-save")
    assert result.returncode == 2
    assert "broken.cpp:2:9: error: use of undeclared identifier 'undeclared'" in result.stderr


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("new-kernel mine", "File exists"),
        ('new-kernel a"b', "no name for a kernel"),
        ("--kernel-file missing.cpp", "there is no file"),
        ("--kernel simd_avx2 --blocking sg=6x7x16", "multiples of 1x16x16"),
        ("--kernel ladder2_tile --emulate pvc --blocking sg=16x64x32", "be given another sg"),
        ("--kernel classic --emulate pvc --blocking wg_m=96", "choose from 32, 64, 128"),
        ("--kernel classic --emulate pvc --blocking wg_m=1024", "choose a smaller wg_m or wg_n"),
        ("--kernel dg2_local --emulate dg2 --blocking sg=32x32x32", "; its K must be that of one"),
        ("kernels --kernel-file mine.cpp", "needs --why"),
        ("repro missing.json --case a --out b", "missing.json"),
    ],
)
def test_refusals(bench, arguments, cause):
    result = bench(*arguments.split())
    assert result.returncode == 2
    assert cause in result.stderr
    assert "static assertion" not in result.stderr
