import csv
import io
import json

import junitparser
import pytest
from made_up import AWKWARD_NAMES, peer, record, run

from jmbench.reports.exports import export
from jmbench.reports.text import printable

RUNS = [
    run(
        record([2.0, 4.0, 3.0], samples_ms=[2.0, 4.0]),
        peer(5, device_id="cuda:0"),
        record(900, kernel="pvc", engine="emulated"),
        record(
            None, kernel="a", status="failed", reason="off by 1\nat [0]", reproduce="jmbench -x"
        ),
        record(None, kernel="b", status="crashed", reason="SIGSEGV \x00\x1b\ufffe"),
        record(None, kernel="c", status="timeout"),
        record(None, kernel="d", status="skipped", reason="no kernel"),
        tags={"agama_version": "1099"},
    )
]
CASE_ID = RUNS[0].results[0].case_id


def junit_suite(runs):
    (suite,) = junitparser.JUnitXml.fromstring(export(runs, "junit").encode())
    return suite


def test_junit():
    suite = junit_suite(RUNS)
    assert (suite.tests, suite.failures, suite.errors, suite.skipped) == (7, 1, 2, 1)
    passed, _, _, failed, crashed, _, skipped = suite
    assert (passed.name, passed.time, passed.is_passed) == (CASE_ID, 0.003, True)
    assert failed.result[0].message == "off by 1"
    assert failed.result[0].text == "off by 1\nat [0]\nreproduce: jmbench -x"
    assert isinstance(crashed.result[0], junitparser.Error)
    assert skipped.is_skipped


def test_gbench_has_a_repetition_for_each_process():
    *ours, theirs = json.loads(export(RUNS, "gbench"))["benchmarks"]
    assert [(row["repetition_index"], row["real_time"]) for row in ours] == list(
        enumerate([2000, 4000, 3000])
    )
    shared = {"name": CASE_ID, "run_name": CASE_ID, "run_type": "iteration", "time_unit": "us"}
    assert all(row.items() >= (shared | {"iterations": 10}).items() for row in ours)
    assert (theirs["repetitions"], theirs["cpu_time"]) == (1, 5000)


def test_compute_benchmarks():
    header, ours, theirs = export(RUNS, "compute-benchmarks").splitlines()
    assert header == "TestCase,Mean,Median,StdDev,Min,Max,Type,Label [unit]"
    assert ours == f"{CASE_ID},3000.000,3000.000,33.33%,2000.000,4000.000,[CPU],[us]"
    assert theirs.endswith(",[GPU],[us]")


def test_triton_xpu():
    ours, theirs = csv.DictReader(io.StringIO(export(RUNS, "triton-xpu")))
    assert json.loads(ours["params"]) == {"B": 1, "M": 512, "K": 512, "N": 512}
    assert float(ours["tflops"]) == pytest.approx(2 * 512**3 / 3e9)
    assert (ours["compiler"], theirs["compiler"]) == ("jmbench-amx", "torch")
    assert (ours["benchmark"], ours["agama_version"]) == ("gemm-bf16-fp32-nn-gelu", "1099")
    assert (ours["datetime"], len(ours["run_uuid"])) == ("2026-03-01 10:00:00", 32)


@pytest.mark.parametrize("name", AWKWARD_NAMES)
def test_a_name_stays_text(name):
    runs = [run(record(name=name), tags={"tag": name})]
    full_name = f"{CASE_ID}/{printable(name)}"
    assert [case.name for case in junit_suite(runs)] == [full_name]
    assert json.loads(export(runs, "gbench"))["benchmarks"][0]["name"] == full_name
    _, line = export(runs, "compute-benchmarks").splitlines()
    assert line.split(",") == next(csv.reader([line]))
    assert line.split(",")[0].replace("%2C", ",").replace("%22", '"') == full_name
    (row,) = csv.DictReader(io.StringIO(export(runs, "triton-xpu")))
    assert row["tag"] == ("'=1+1" if name == "=1+1" else printable(name, keep_lines=True))


def test_the_same_case_on_two_hosts_has_two_names():
    runs = [run(record(), record(size=64), host="a"), run(record(), day=2, host="b")]
    (suite,) = junitparser.JUnitXml.fromstring(export(runs, "junit").encode())
    assert [case.name.rpartition("/")[2] for case in suite] == ["amx@a", "amx", "amx@b"]
