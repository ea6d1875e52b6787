"""`--kernel-file` with a plain function in place of a kernel type."""

import json
import os
import subprocess

import pytest
from support import needs_compiler, run_cli

from jmbench.errors import UnsupportedError
from jmbench.kernels.custom import file_recipe
from jmbench.kernels.plain import is_plain

pytestmark = needs_compiler
AS_PVC = ["--emulate", "pvc", "--check-only"]


@pytest.fixture(scope="module")
def bench(tmp_path_factory):
    """A folder with the plain starter, and with one in fp16 whose loop ends EXTRA_K later."""
    folder = tmp_path_factory.mktemp("plain")

    def jmbench(*arguments, **variables):
        variables["XDG_CACHE_HOME"] = str(folder)
        return run_cli(*arguments, cwd=folder, env=os.environ | variables)

    def rows(*arguments, **variables):
        return json.loads(jmbench(*arguments, "--json", "-", **variables).stdout)["results"]

    assert jmbench("new-kernel", "--plain", "mine").returncode == 0
    other = (folder / "mine.cpp").read_text().replace("sycl::ext::oneapi::bfloat16", "sycl::half")
    other = other.replace("constexpr size_t tm", "namespace jm = sycl;\nconstexpr size_t tm")
    other = other.replace("  q.par", '  const size_t end = k + atoi(getenv("EXTRA_K"));\n  q.par')
    (folder / "other.cpp").write_text(other.replace("i < k", "i < end"))
    jmbench.folder, jmbench.rows = folder, rows
    return jmbench


def test_the_starter_passes_and_skips_what_it_cannot_do(bench):
    (bench.folder / "cases.csv").write_text("m,n,k,epilogue\n8,16,32,gelu\n8,16,32,\n")
    shapes = ["--shape", "24x48x96,24x40x96", "--problems", "cases.csv"]
    rows = bench.rows("--kernel-file", "mine.cpp", *shapes, *AS_PVC)
    assert [row["status"] for row in rows] == ["passed", "skipped", "skipped", "passed"]
    assert (rows[0]["kernel"], rows[0]["engine"], rows[0]["epilogue"]) == (
        "mine",
        "emulated",
        "none",
    )
    assert "N must be a multiple of 16" in rows[1]["reason"]
    assert "no epilogue unless --epilogue says so" in rows[2]["reason"]


def test_kernels_says_why_it_cannot_run(bench):
    asked = ["--kernel-file", "mine.cpp", "--emulate", "pvc", "--layout", "nn,nt", "--json"]
    rows = json.loads(bench("kernels", "--why", "64", *asked).stdout)["kernels"]
    assert [row["reason"] for row in rows] == [None, "a plain function is row-major"]


@pytest.mark.parametrize(
    ("extra_k", "status", "reason"),
    [("0", "passed", ""), ("-16", "failed", "are wrong"), ("16", "failed", "outside its buffer")],
)
def test_the_signature_gives_the_types_and_a_wrong_loop_fails(bench, extra_k, status, reason):
    (row,) = bench.rows("--kernel-file", "other.cpp", "--size", 64, *AS_PVC, EXTRA_K=extra_k)
    assert (row["dtype"], row["out_dtype"], row["status"]) == ("fp16", "fp32", status)
    assert reason in (row["reason"] or "")
    assert ("other.cpp:" in (row["reason"] or "")) == (extra_k == "16")


def test_it_compiles_to_matrix_instructions(bench):
    done = bench("inspect", "--kernel-file", "mine.cpp", "--family", "amx", "--json")
    (row,) = json.loads(done.stdout)["kernels"]
    assert (row["kernel"], row["status"]) == ("mine", "passed")
    assert row["matrix_instructions"] > 0


@pytest.mark.hardware("amx")
def test_it_is_timed_on_amx(bench):
    (row,) = bench.rows("--kernel-file", "mine.cpp", "--size", 512, "--device", "cpu")
    assert (row["engine"], row["status"]) == ("joint_matrix", "passed")
    assert row["ms_per_iteration"] > 0


def test_cuda_is_refused_before_any_compile(bench):
    with pytest.raises(UnsupportedError, match="needs a SYCL queue"):
        file_recipe(bench.folder / "mine.cpp", "nvidia", emulated=False)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("void gemm(sycl::queue&) {}", True),
        ("\ufeff// no JM_EXPORT_KERNELS\r\nstatic void\r\ngemm (queue& q) {}", True),
        ("/* void gemm(queue&) */ void my_gemm() {}", False),
        ("void gemm() {}\nJM_EXPORT_KERNELS(Mine)", False),
    ],
)
def test_a_plain_file_is_told_from_a_kernel_type(tmp_path, text, expected):
    (tmp_path / "k.cpp").write_text(text)
    assert is_plain(tmp_path / "k.cpp") == expected


def test_its_reproducer_passes_and_fails_as_it_does(bench):
    bench("--kernel-file", "other.cpp", "--size", 64, *AS_PVC, "--json", "r.json", EXTRA_K="0")
    _, build, run = bench("repro", "r.json", "--case", "gemm", "--out", "bug").stdout.splitlines()
    subprocess.run(build, shell=True, cwd=bench.folder / "bug", check=True)
    for extra_k, status in (("0", 0), ("-16", 1)):
        done = subprocess.run(run, shell=True, cwd=bench.folder / "bug", env={"EXTRA_K": extra_k})
        assert done.returncode == status
