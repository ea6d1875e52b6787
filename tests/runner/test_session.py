"""The files of a run: what protects them, what they cost, and how a run is resumed."""

import dataclasses
import errno
import json
import os
import subprocess
from pathlib import Path

import psutil
import pytest
from support import COMMAND, run_cli

import jmbench
from jmbench.errors import InputError
from jmbench.record import Environment, Record, Run
from jmbench.results import load_run, record_line, save_run
from jmbench.runner.output_files import Checkpoint, claim

RECORD = Record(case_id="a", m=1, n=2, k=3, status="passed", name="é")
SMALL = {"device": "cpu", "check_only": True}
PROBLEMS = "m,n,k\n3,4,5\n6,7,8\n"


@pytest.fixture(autouse=True)
def _in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("in.csv").write_text(PROBLEMS)


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def refuse(*_):
    raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


@pytest.mark.parametrize("has_links", [True, False])
@pytest.mark.parametrize("earlier", [0, 2])
def test_the_file_is_whole_after_each_record(earlier, has_links, monkeypatch):
    if not has_links:
        monkeypatch.setattr(Path, "hardlink_to", refuse)
    records = [dataclasses.replace(RECORD, m=m) for m in range(6)]
    with claim("run.json") as folder:
        checkpoint = Checkpoint(Run(Environment(), records[:earlier]), "run.json", folder)
        for count in range(earlier, len(records)):
            assert load_run("run.json").results == records[:count]
            checkpoint.add(records[count])
        monkeypatch.setattr(os, "fsync", refuse)
        with pytest.raises(InputError, match="No space left"):
            checkpoint.add(RECORD)
    assert load_run("run.json").results == records
    assert {path.name for path in Path().iterdir()} == {"in.csv", "run.json"}


def test_a_slow_reader_keeps_the_file_that_it_opened():
    with claim("run.json") as folder:
        checkpoint = Checkpoint(Run(Environment(), [RECORD]), "run.json", folder)
        whole = Path("run.json").read_bytes()
        with Path("run.json").open("rb", buffering=0) as reader:
            start = reader.read(len(whole) - 1)
            for _ in range(3):
                checkpoint.add(RECORD)
            assert start + reader.read() == whole
    assert load_run("run.json").results == [RECORD] * 4


def test_a_record_is_written_twice_however_many_came_before():
    with claim("run.json") as folder:
        checkpoint = Checkpoint(Run(Environment(), [RECORD] * 500), "run.json", folder)
        before = psutil.Process().io_counters().write_chars
        for _ in range(20):
            checkpoint.add(RECORD)
        written = psutil.Process().io_counters().write_chars - before
    assert written < 20 * 3 * len(record_line(RECORD))


@pytest.mark.parametrize(
    "options",
    [
        {"problems": "in.csv", "csv": "./in.csv"},
        {"problems": "in.csv", "json": "link"},
        {"kernel_file": "in.csv", "json": "in.csv"},
        {"json": "new", "csv": "./new"},
        {"resume": "run.json", "csv": "run.json"},
        {"list": True, "json": "run.json"},
        {"list": True, "csv": "in.csv"},
    ],
    ids=str,
)
def test_nothing_is_overwritten_by_mistake(options):
    save_run(Run(Environment(), [RECORD]), "run.json")
    Path("link").symlink_to("in.csv")
    before = contents()
    with pytest.raises(InputError, match="would overwrite"):
        jmbench.run(**options)
    assert contents() == before


def test_a_listing_may_replace_a_listing():
    for size in (8, 9):
        jmbench.run(size=size, list=True, json="list.json", **SMALL)
    assert {record.m for record in load_run("list.json").results} == {9}


@pytest.mark.parametrize("option", ["json", "csv"])
def test_a_second_run_on_one_file_is_refused(option):
    with claim("in.csv"), pytest.raises(InputError, match="another run is writing"):
        jmbench.run(size=8, **SMALL, **{option: "in.csv"})
    assert contents() == {Path("in.csv"): PROBLEMS.encode()}


def test_resuming_finishes_the_same_sweep_or_refuses(tmp_path, monkeypatch):
    jmbench.run(problems="in.csv", json="run.json", csv="out.csv", kernel="simd_avx2", **SMALL)
    run = load_run("run.json")
    reasons = (f"the worker was killed by {name}" for name in ("SIGSEGV", "SIGTERM"))
    crashes = [
        dataclasses.replace(record, status="crashed", reason=reason)
        for record, reason in zip(run.results, reasons, strict=True)
    ]
    save_run(Run(run.environment, crashes), "run.json")
    Path("out.csv").unlink()
    Path("elsewhere").mkdir()
    monkeypatch.chdir("elsewhere")
    Path("in.csv").write_text("m,n,k\n1,1,1\n")

    (tmp_path / "in.csv").write_text(PROBLEMS + "9,9,9\n")
    for more in ({}, {"timeout": 99}):
        with pytest.raises(InputError, match="--problems names has changed"):
            jmbench.run(resume="../run.json", **more)
    (tmp_path / "in.csv").write_text(PROBLEMS)
    assert list(jmbench.run(resume="../run.json")["status"]) == ["crashed", "passed"]
    assert "passed" in (tmp_path / "out.csv").read_text()

    released = dataclasses.replace(load_run("../run.json").environment, extra={})
    save_run(Run(released, crashes), "../run.json")
    (tmp_path / "in.csv").write_text("m,n,k\n6,7,8\n")
    with pytest.raises(InputError, match="no longer give the case gemm-3x4x5"):
        jmbench.run(resume="../run.json")


@pytest.mark.parametrize(
    "options",
    [{"blocking": 5}, {"blocking": [5]}, {"tag": 5}, {"problems": {}}, {"timeout": 10**400}],
    ids=lambda options: next(iter(options)),
)
def test_damaged_options_are_refused_by_name(options):
    Path("run.json").write_text(
        json.dumps({"schema": 1, "environment": {"options": options}, "results": []})
    )
    with pytest.raises(InputError, match=f"--{next(iter(options))}"):
        jmbench.run(resume="run.json")


@pytest.mark.parametrize("option", ["json", "csv", "problems", "kernel_file", "resume"])
@pytest.mark.parametrize("name", ["x" * 300, "x\0"], ids=["long", "null"])
def test_an_impossible_name_is_refused(option, name):
    with pytest.raises(InputError):
        jmbench.run(**SMALL, **{option: name})


@pytest.mark.parametrize("arguments", ["report /dev/zero", "--timeout 9999999"])
def test_endless_input_is_refused_in_one_line(arguments):
    result = run_cli(*arguments.split())
    assert (result.returncode, len(result.stderr.splitlines())) == (2, 1)


@pytest.mark.parametrize("arguments", ["--help", "report run.json"])
def test_output_that_cannot_be_written_is_no_regression(arguments):
    def ending(stdout):
        command = [*COMMAND, *arguments.split()]
        result = subprocess.run(command, stdout=stdout, stderr=subprocess.PIPE, text=True)
        os.close(stdout)
        return result.returncode, len(result.stderr.splitlines())

    save_run(Run(Environment(), [RECORD]), "run.json")
    reader, writer = os.pipe()
    os.close(reader)
    assert ending(writer) == (141, 0)
    assert ending(os.open("/dev/full", os.O_WRONLY)) == (2, 1)
