"""Real workers are crashed, hung and killed here."""

import contextlib
import io
import json
import signal
import subprocess
import sys
import time
import warnings
from multiprocessing.connection import Connection

import psutil
import pytest
from support import COMMAND, run_cli

from jmbench.cli import main
from jmbench.results import load_run
from jmbench.runner.measuring.crash_report import last_words

# Two cases in one job, with enough iterations that there is time to interfere.
BUSY = ["--size", "256", "--device", "cpu", "--blocking", "wg_k=64,128", "--no-peak"]
BUSY += ["--iterations", "1000"]


@pytest.fixture
def start(tmp_path):
    started = []

    def start(*arguments):
        command = [*COMMAND, *arguments, "--json", str(tmp_path / "run.json")]
        started.append(
            psutil.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True)
        )
        return started[-1]

    # A shell's background job ignores Ctrl-C, and the command would inherit that.
    inherited = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield start
    signal.signal(signal.SIGINT, inherited)
    for process in started:
        if process.poll() is None:
            process.kill()
            process.communicate()


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.01)
    return found


def busy_worker(parent):
    """The worker, once it has loaded a kernel library and so is inside a case."""
    for child in parent.children():
        # Until its exec, any child has the parent's libraries.
        with contextlib.suppress(psutil.NoSuchProcess):
            if "jmbench.runner.measuring.worker" in child.cmdline() and any(
                "device_code" in region.path for region in child.memory_maps()
            ):
                return child
    return None


def worker_of(run):
    return wait_for(lambda: busy_worker(run))


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def by_status(tmp_path):
    return sorted(load_run(tmp_path / "run.json").results, key=lambda record: record.status)


def test_a_segfault_marks_one_case_and_the_other_runs_again(start, tmp_path):
    run = start(*BUSY)
    worker_of(run).send_signal(signal.SIGSEGV)
    table, _ = run.communicate()
    crashed, passed = by_status(tmp_path)
    assert (run.returncode, crashed.status, passed.status) == (1, "crashed", "passed")
    assert crashed.ms_per_iteration is None
    assert crashed.reason.splitlines()[0] == "the worker was killed by SIGSEGV"
    assert "Segmentation fault" in crashed.reason  # the head of the crash report
    assert crashed.reproduce in table

    again = run_cli(*crashed.reproduce.replace("'", "").split()[1:], "--check-only", "--json", "-")
    assert [row["case_id"] for row in json.loads(again.stdout)["results"]] == [crashed.case_id]


@pytest.mark.parametrize("chatter", [0, 20, 100_000])
@pytest.mark.parametrize("afterwards", [0, 40])
def test_a_reason_keeps_the_head_of_a_crash_report_and_whole_lines(chatter, afterwards):
    head = "Fatal Python error: Segmentation fault"
    lines = [f"the driver's line {number}" for number in range(chatter)]
    lines += [head, "", "Stack (most recent call first):"]
    lines += [f'  File "/{"deep/" * 90}module.py", line 1 in function'] * 100
    lines += ["Extension modules: " + "numpy._core, " * 500]
    lines += [f"#{number} in another handler's stack" for number in range(afterwards)]
    kept = last_words(io.BytesIO("\n".join(lines).encode()))
    assert head in kept
    assert set(kept) <= set(lines)
    assert len("\n".join(kept)) < 500


def test_a_hang_becomes_a_timeout(monkeypatch, tmp_path):
    hung, real_poll = [], Connection.poll

    def poll(connection, timeout):
        """Suspends the first worker. Only its silence counts: a live one may just be slow."""
        assert timeout == 0.5
        if not hung and (worker := busy_worker(psutil.Process())):
            worker.suspend()
            hung.append(worker)
        while not real_poll(connection, timeout):
            if hung and not has_ended(hung[0]):
                return False
        return True

    monkeypatch.setattr(Connection, "poll", poll)
    path = tmp_path / "run.json"
    monkeypatch.setattr(sys, "argv", ["jmbench", *BUSY, "--timeout", "0.5", "--json", str(path)])
    with pytest.raises(SystemExit) as ending, warnings.catch_warnings():
        main()
    assert [record.status for record in by_status(tmp_path)] == ["passed", "timeout"]
    assert ending.value.code == 1
    wait_for(lambda: has_ended(hung[0]))


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGINT], ids=["kill", "ctrl-c"])
def test_a_stopped_run_leaves_no_worker_and_can_be_resumed(start, tmp_path, stop):
    path = tmp_path / "run.json"
    run = start("--size", "32,250,260", "--device", "cpu", "--iterations", "1000", "--tag", "a=b")
    worker = worker_of(run)  # first, for it is slow to find, and the run might end meanwhile
    wait_for(lambda: path.exists() and load_run(path).results)
    run.send_signal(stop)
    run.communicate()
    wait_for(lambda: has_ended(worker))
    assert run.returncode == (130 if stop == signal.SIGINT else -signal.SIGKILL)

    before = load_run(path)
    assert 1 <= len(before.results) < 3
    assert run_cli("--resume", path).returncode == 0
    after = load_run(path)
    assert [(r.m, r.status, r.iterations) for r in after.results] == [
        (size, "passed", 1000) for size in (32, 250, 260)
    ]
    assert after.results[0] == before.results[0]
    assert after.environment == before.environment


def test_parallel_runs_keep_their_own_files(tmp_path):
    command = [*COMMAND, "--size", "8", "--device", "cpu", "--check-only"]
    runs = [subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.DEVNULL) for _ in range(2)]
    assert [run.wait() for run in runs] == [0, 0]
    assert [len(load_run(path).results) for path in (tmp_path / "results").iterdir()] == [1, 1]
