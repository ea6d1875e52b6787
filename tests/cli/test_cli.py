import csv
import io
import json
import os

import pytest
from support import run_cli, target_of

from jmbench.results import load_run

QUICK = ["--device", "cpu", "--min-time", "0.05"]
PROMISED_FIELDS = """case_id op name m n k batch dtype weights layout epilogue bias device kernel
    engine tile blocking status reason ms_per_iteration samples_ms wall_ms iterations tflops gbps
    pack_ms jit_ms max_abs_error"""
no_matrix_hardware = pytest.mark.skipif(target_of().family is not None, reason="this CPU has AMX")


def listed(*arguments):
    result = run_cli("--list", "--json", "-", "--device", "cpu", *arguments)
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)["results"]


def test_a_run_prints_a_table_and_saves_a_file(tmp_path):
    secrets = {"SYCL_CACHE_PERSISTENT": "0", "MY_TOKEN": "hush", "JMBENCH_API_TOKEN": "hush"}
    result = run_cli(
        "--size", 96, *QUICK, "--tag", "pr=7=8", cwd=tmp_path, env=os.environ | secrets
    )
    assert result.returncode == 0, result.stderr
    assert all(word in result.stdout for word in ("ms/iteration", "TFLOP/s", "passed"))

    (path,) = (tmp_path / "results").iterdir()
    assert "hush" not in path.read_text()
    assert json.loads(path.read_text())["results"][0].keys() >= set(PROMISED_FIELDS.split())
    run = load_run(path)
    (record,), environment = run.results, run.environment
    assert record.case_id == f"gemm-96x96x96-bf16-fp32-nn-gelu/{record.device_id}/{record.kernel}"
    assert record.tflops == pytest.approx(2 * 96**3 / record.ms_per_iteration / 1e9)
    assert record.peak_fraction == pytest.approx(record.tflops / record.peak_tflops)
    assert record.stopped_by in ("interval", "budget")
    assert environment.tags == {"pr": "7=8"}
    assert environment.variables["SYCL_CACHE_PERSISTENT"] == "0"
    assert "libsycl.so" in environment.sycl_library
    assert environment.compiler and environment.devices[0]["driver"]


def test_standard_output_holds_only_the_csv(tmp_path):
    terms = [
        "--cache",
        "hot,cold",
        "--usm",
        "shared",
        "--repeat",
        2,
        "--iterations",
        3,
        "--no-peak",
    ]
    result = run_cli("--shape", "5x6x7", *QUICK, *terms, "--csv", "-", "--no-save", cwd=tmp_path)
    rows = list(csv.DictReader(io.StringIO(result.stdout)))
    assert [(row["cache"], row["usm"], row["iterations"], row["status"]) for row in rows] == [
        (cache, "shared", "6", "passed") for cache in ("hot", "cold")
    ]
    assert [len(json.loads(row["yardstick_gflops"])) for row in rows] == [2, 2]
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("flag", "status", "timed"),
    [("--check-only", "passed", False), ("--no-check", "unchecked", True)],
)
def test_checking_and_timing_can_each_be_left_out(flag, status, timed):
    result = run_cli("--size", 8, *QUICK, flag, "--no-peak", "--json", "-")
    (row,) = json.loads(result.stdout)["results"]
    assert (result.returncode, row["status"]) == (0, status)
    assert (row["ms_per_iteration"] is not None, row["max_abs_error"] is None) == (timed, timed)


@pytest.mark.parametrize(
    ("arguments", "status", "cause"),
    [
        ("--size 0", 2, "--size must be from 1"),
        ("--shape 2x3", 2, "MxNxK"),
        ("--epilogue swish", 2, "choose from gelu"),
        ("--dtype int8 --epilogue gelu", 2, "epilogue for int8"),
        ("--size 1:1000000:1", 2, "at most 100,000"),
        ("--size 1:400:1 --batch 1:400:1", 2, "at most 100,000"),
        ("--kernel nonesuch", 2, "there are:"),
        ("--blocking wg_k=7", 2, "choose a multiple of"),
        ("--blocking colour=1", 2, "choose from sg, wg_m"),
        ("--json missing/run.json", 2, "there is no folder"),
        ("--resume missing.json", 2, "missing.json"),
        ("--frobnicate", 2, "--frobnicate"),
        ("--device fpga:7", 3, "no device matches"),
        ("--size 1000000", 3, "GiB"),
        ("--size 2147483647", 3, "GiB"),
        ("--emulate amx --require-matrix", 3, "--emulate"),
        pytest.param("--device cpu --require-matrix", 3, "no matrix", marks=no_matrix_hardware),
        pytest.param("--device cpu --kernel amx*", 3, "cannot run on", marks=no_matrix_hardware),
    ],
)
def test_a_refusal_is_one_line(arguments, status, cause, tmp_path):
    result = run_cli(*arguments.split(), cwd=tmp_path)
    assert (result.returncode, result.stdout) == (status, "")
    (line,) = result.stderr.splitlines()
    assert cause in line
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("arguments", ["--device cpu", "--emulate pvc"])
def test_a_hidden_cpu_is_put_down_to_the_selector(arguments):
    selector = {"ONEAPI_DEVICE_SELECTOR": "level_zero:gpu"}
    result = run_cli(*arguments.split(), env=os.environ | selector)
    assert result.returncode == 3
    assert "only what ONEAPI_DEVICE_SELECTOR=level_zero:gpu allows" in result.stderr


def test_lists_multiply_out_and_a_range_includes_its_end():
    rows = listed("--size", "16:48:16", "--epilogue", "GELU, none", "--blocking", "wg_k=32,64")
    assert len({row["case_id"] for row in rows}) == len(rows) == 12
    assert {(row["m"], row["epilogue"]) for row in rows} == {
        (size, epilogue) for size in (16, 32, 48) for epilogue in ("gelu", "none")
    }


def test_shards_cover_a_sweep_evenly():
    whole = [row["case_id"] for row in listed("--size", "1:10:1")]
    parts = [
        [row["case_id"] for row in listed("--size", "1:10:1", "--shard", f"{i}/3")] for i in "123"
    ]
    assert [len(part) for part in parts] == [4, 3, 3]
    assert sorted(each for part in parts for each in part) == sorted(whole)


def test_only_the_problem_that_cannot_fit_is_skipped():
    result = run_cli("--size", "8,1000000", *QUICK, "--check-only", "--json", "-")
    statuses = [row["status"] for row in json.loads(result.stdout)["results"]]
    assert (result.returncode, statuses) == (0, ["passed", "skipped"])


@no_matrix_hardware
def test_the_vector_unit_and_emulation_go_by_their_own_names():
    plain = run_cli("--size", 8, *QUICK, "--check-only", "--no-save").stdout
    assert "not on matrix hardware" in plain
    (row,) = listed("--emulate", "amx")
    assert (row["engine"], row["tile"]) == ("emulated", "16x16x32")


def test_kernels_says_why_one_cannot_run():
    result = run_cli("kernels", "--why", "64x64x64", "--dtype", "fp32", "--device", "cpu", "--json")
    rows = {row["kernel"]: row for row in json.loads(result.stdout)["kernels"]}
    assert rows["simd_avx2"]["can_run"]
    assert "not fp32" in rows["simd_skinny"]["reason"]
    assert not rows["amx_blocked"]["can_run"]


def test_devices_and_kernels_are_listed():
    assert target_of().device.name in run_cli("devices").stdout
    assert "amx_blocked" in run_cli("kernels").stdout


def test_help_imports_nothing_heavy():
    result = run_cli("--help", env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"})
    imported = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "--require-matrix" in result.stdout
    assert "click" in imported
    assert not imported & {"numpy", "pandas", "dpctl", "rich", "jinja2"}


def test_named_peers_alone_are_run():
    listed = run_cli("--size", 8, "--device", "cpu", "--peer", "NumPy", "--list", "--json", "-")
    rows = json.loads(listed.stdout)["results"]
    assert [row["kernel"] for row in rows if row["engine"] == "peer"] == ["numpy"]
    refused = run_cli("--peer", "mkl", "--list")
    assert (refused.returncode, "onednn" in refused.stderr) == (2, True)
