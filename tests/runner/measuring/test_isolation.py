"""Real workers are crashed, hung and killed here."""

import contextlib
import io
import json
import os
import signal
import subprocess
import sys
import time
import warnings
from multiprocessing.connection import Connection

import psutil
import pytest
from support import COMMAND, run_cli

import jmbench
from jmbench.cli import main
from jmbench.results import load_run
from jmbench.runner.measuring.crash_report import last_words
from jmbench.runner.measuring.supervisor import PATIENCE_S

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


def test_a_segfault_marks_one_case_and_the_other_runs_again(start, tmp_path, monkeypatch):
    monkeypatch.setenv("SYCL_CACHE_PERSISTENT", "1")
    monkeypatch.setenv("SYCL_CACHE_DIR", str(tmp_path / "cache"))
    run = start(*BUSY)
    worker_of(run).send_signal(signal.SIGSEGV)
    table, _ = run.communicate()
    crashed, passed = by_status(tmp_path)
    assert (run.returncode, crashed.status, passed.status) == (1, "crashed", "passed")
    assert crashed.ms_per_iteration is None
    assert crashed.reason.splitlines()[0] == "the worker was killed by SIGSEGV"
    assert "Segmentation fault" in crashed.reason  # the head of the crash report
    assert "with SYCL_CACHE_PERSISTENT=1" in crashed.reason and "Stack" not in crashed.reason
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
        assert timeout in (0.5, PATIENCE_S)
        if not hung and (worker := busy_worker(psutil.Process())):
            worker.suspend()
            hung.append(worker)
        while not real_poll(connection, 0.5):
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
    assert run.returncode == (130 if stop == signal.SIGINT else -stop)

    before = load_run(path)
    assert 1 <= len(before.results) < 3
    assert run_cli("--resume", path).returncode == 0
    after = load_run(path)
    assert [(r.m, r.status, r.iterations) for r in after.results] == [
        (size, "passed", 1000) for size in (32, 250, 260)
    ]
    assert after.results[0] == before.results[0]
    assert after.environment == before.environment


def with_planted(code, tmp_path):
    """An environment in which the worker runs this code before its own."""
    indented = "".join(f"    {line}\n" for line in code)
    planted = f"import os, sys, time\nif 'worker' in ' '.join(sys.orig_argv):\n{indented}"
    (tmp_path / "sitecustomize.py").write_text(planted)
    return os.environ | {"PYTHONPATH": f"{tmp_path}:{os.environ.get('PYTHONPATH', '')}"}


@pytest.mark.parametrize("fault", ["os.abort()", "time.sleep(999)"], ids=["crash", "hang"])
def test_a_faulty_probe_costs_a_case_only_its_share_of_the_peak(fault, tmp_path):
    code = [
        "from jmbench.kernels.peaks import PeakProbe as P",
        "real = P.sample",
        f"P.sample = lambda self, *more: real(self, *more) if not self.flops else {fault}",
    ]
    options = ["--size", "8,9", "--device", "cpu", "--kernel", "simd_avx2", "--iterations", 3]
    result = run_cli(*options, "--timeout", 3, "--json", "-", env=with_planted(code, tmp_path))
    rows = json.loads(result.stdout)["results"]
    assert [(row["status"], row["peak_fraction"]) for row in rows] == [("passed", None)] * 2
    assert all(row["ms_per_iteration"] and row["peak_gbps"] and row["launch_ms"] for row in rows)
    assert result.stderr.count("going on without the probe") == 1


def test_a_timeout_does_not_count_compilation(monkeypatch):
    """Each wait is noted with the message before it, and none is allowed to run out."""
    waits, real_poll, real_recv = [[None]], Connection.poll, Connection.recv
    monkeypatch.setattr(Connection, "poll", lambda c, s: waits[-1].append(s) or real_poll(c, 120))
    monkeypatch.setattr(Connection, "recv", lambda c: waits.append([real_recv(c)]) or waits[-1][0])
    frame = jmbench.run(size=8, device="cpu", kernel="simd_avx2", check_only=True, timeout=1e-6)
    assert list(frame["status"]) == ["passed"]
    assert [message for message, *wait in waits if wait == [1e-6]].count(
        ("calling", (0, False))
    ) > 3
    assert [None, PATIENCE_S] in waits
    assert [("calling", (0, True)), PATIENCE_S] in waits


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGKILL], ids=["term", "kill"])
def test_no_part_of_a_compiler_outlives_the_run(stop):
    code = "from jmbench.kernels.isolation import run_compiler\n"
    code += "run_compiler(['sh', '-c', 'sleep 999; :'], '.')"
    run = psutil.Popen([sys.executable, "-c", code])
    wait_for(lambda: len(run.children(recursive=True)) == 3)
    children = run.children(recursive=True)
    run.send_signal(stop)
    run.wait()
    wait_for(lambda: all(map(has_ended, children)))


def test_parallel_runs_keep_their_own_files(tmp_path):
    command = [*COMMAND, "--size", "8", "--device", "cpu", "--check-only"]
    runs = [subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.DEVNULL) for _ in range(2)]
    assert [run.wait() for run in runs] == [0, 0]
    assert [len(load_run(path).results) for path in (tmp_path / "results").iterdir()] == [1, 1]
