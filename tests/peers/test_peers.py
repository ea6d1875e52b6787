"""Every peer passes the check that our kernels pass. One that is not installed is skipped."""

import contextlib
import json
import os
import signal
import subprocess
import sys
import time

import psutil
import pytest
from support import assert_passes, run_cli, target_of

from jmbench.errors import UnavailableError, UnsupportedError
from jmbench.peers import _openmp, all_peers, dpex
from jmbench.peers.onednn import builds
from jmbench.problem import Problem
from jmbench.toolchain import downloads
from jmbench.workloads.gemm.data import real_operands

CPU_PEERS = ("numpy_blas", "torch_cpu", "onednn", "onemkl", "dpex")
# Every type, layout, epilogue and broadcast, on shapes that fill no tile.
PROBLEMS = (
    Problem(130, 70, 37),
    Problem(1, 33, 65, layout="nt", epilogue="silu", bias=True, out_dtype="bf16"),
    Problem(17, 9, 31, batch=3, dtype="fp16", layout="tn", epilogue="none", out_dtype="fp16"),
    Problem(33, 2, 13, batch=2, dtype="tf32", layout="tt", epilogue="none", broadcast="a"),
    Problem(9, 65, 5, batch=3, dtype="fp32", epilogue="gelu_erf", bias=True, broadcast="b"),
    Problem(5, 7, 3, batch=2, layout="tt", epilogue="relu", bias=True, broadcast="b"),
    Problem(6, 18, 9, batch=2, epilogue="gelu", bias=True),
    Problem(31, 17, 300, dtype="int8", layout="nt", epilogue="relu", bias=True),
)
REFUSED = {
    "numpy_blas": {4, 7},
    "torch_cpu": {6, 7},
    "onednn": set(),
    "onemkl": {2, 3, 4, 5, 6, 7},
    "dpex": {7},
}


def open_peer(key, problem):
    peer = all_peers()[key]
    if not peer.is_installed():
        pytest.skip(f"{peer.name} is not installed: {peer.how_to_get}")
    return peer.open(problem, target_of().device)


@pytest.fixture
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.delenv("JMBENCH_DNNL", raising=False)
    monkeypatch.delenv("JMBENCH_MKL", raising=False)
    monkeypatch.delenv("JMBENCH_OFFLINE", raising=False)
    return tmp_path / "jmbench"


@pytest.mark.parametrize("index", range(len(PROBLEMS)), ids=[each.key for each in PROBLEMS])
@pytest.mark.parametrize("key", CPU_PEERS)
def test_peer_passes_the_check_or_says_that_it_cannot_run(key, index):
    if index in REFUSED[key]:
        with pytest.raises(UnsupportedError):
            open_peer(key, PROBLEMS[index])
    else:
        assert_passes(open_peer(key, PROBLEMS[index]), PROBLEMS[index])


@pytest.mark.parametrize("key", CPU_PEERS)
def test_peer_leaves_this_thread_free_to_run_on_every_core(key):
    cores = os.sched_getaffinity(0)
    with contextlib.closing(open_peer(key, PROBLEMS[0])) as peer:
        peer.prepare(real_operands(PROBLEMS[0], 0))
        assert peer.sample(2).ms > 0 and peer.sample(1, cold=True).ms > 0
    assert os.sched_getaffinity(0) == cores


def test_onednn_names_its_implementation_and_never_runs_the_reference_one():
    for problem in PROBLEMS:
        with contextlib.closing(open_peer("onednn", problem)) as peer:
            terms = peer.prepare(real_operands(problem, 0))
        assert "in oneDNN 3." in terms.note and "ref" not in terms.note
        assert terms.pack_ms > 0


def test_the_fetched_openmp_build_of_onednn_loads_beside_numpy(monkeypatch):
    """It is built with a newer GCC than that of Debian 12, whose libstdc++ NumPy loads first."""
    download = builds.DOWNLOADS[0]
    if not download.is_complete:
        pytest.skip("needs: jmbench peers install onednn")
    monkeypatch.setenv("JMBENCH_DNNL", str(download.prefix / "lib"))
    with contextlib.closing(open_peer("onednn", PROBLEMS[0])) as peer:
        assert peer.prepare(real_operands(PROBLEMS[0], 0)).note.endswith("(OpenMP)")


def test_openmp_is_bound_only_while_it_loads_and_only_if_the_user_has_not_chosen(monkeypatch):
    for name in _openmp.BINDING_VARIABLES:
        monkeypatch.delenv(name, raising=False)
    cores = os.sched_getaffinity(0)
    with _openmp.loading():
        assert os.environ["OMP_PLACES"].count("{") == len(cores)
        os.sched_setaffinity(0, [min(cores)])  # as libgomp does
    assert os.sched_getaffinity(0) == cores and "OMP_PLACES" not in os.environ
    monkeypatch.setenv("OMP_PROC_BIND", "false")
    with _openmp.loading():
        assert os.environ["OMP_PROC_BIND"] == "false" and "OMP_PLACES" not in os.environ


@pytest.mark.parametrize(
    ("content", "cause"),
    [(None, "No such file"), (b"", "libdnnl.so.3"), (b"\0libsycl.so.5\0", "needs libsycl.so.5")],
)
def test_a_named_libdnnl_that_cannot_be_used_is_not_replaced_by_another(
    tmp_path, monkeypatch, content, cause
):
    if content is not None:
        (tmp_path / "libdnnl.so.3").write_bytes(content)
    monkeypatch.setenv("JMBENCH_DNNL", str(tmp_path))
    with pytest.raises(UnavailableError, match=cause):
        open_peer("onednn", PROBLEMS[0])


def test_numba_dpex_is_idle_once_a_sample_returns():
    with contextlib.closing(open_peer("dpex", PROBLEMS[0])) as peer:
        peer.prepare(real_operands(PROBLEMS[0], 0))
        peer.sample(3)
        helper = psutil.Process(dpex.helper_for(target_of().device).process.pid)
        others = [psutil.Process(each.id) for each in helper.threads() if each.id != helper.pid]
        assert psutil.STATUS_RUNNING not in [thread.status() for thread in others]


def test_numba_dpex_dies_with_its_parent():
    open_peer("dpex", PROBLEMS[0]).close()
    # The helper is stopped, so that it cannot leave merely because its pipe has closed.
    script = """if True:
        import os, signal
        from jmbench.backends.device import Device
        from jmbench.peers.dpex import Helper
        helper = Helper(Device(id="opencl:cpu:0", name="", kind="cpu", architecture=""))
        helper.ask(0, "close")
        helper.process.send_signal(signal.SIGSTOP)
        print(helper.process.pid, flush=True)
        os.kill(os.getpid(), signal.SIGKILL)
    """
    with subprocess.Popen([sys.executable, "-P", "-c", script], stdout=subprocess.PIPE) as parent:
        pid = int(parent.stdout.readline())
    with contextlib.suppress(psutil.NoSuchProcess):
        for _ in range(100):
            if psutil.Process(pid).status() == psutil.STATUS_ZOMBIE:
                return
            time.sleep(0.05)
        os.kill(pid, signal.SIGKILL)
        pytest.fail("the helper outlived its parent")


def made_up_download(fill):
    return downloads.Download("a library", "library", "nowhere", "1 MB", "MIT", fill)


def test_a_download_is_announced_first_and_fetched_once(empty_cache):
    events = []
    download = made_up_download(lambda prefix: (prefix.mkdir(), events.append("fetched")))
    for _ in range(2):
        downloads.install([download], events.append)
    announcement = (
        f"fetching a library from nowhere into {empty_cache}/library (1 MB; licence: MIT)"
    )
    assert events == [announcement, "fetched"]


def test_an_interrupted_install_does_not_count_and_starts_afresh(empty_cache):
    def interrupted(prefix):
        prefix.mkdir()
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        downloads.install([made_up_download(interrupted)], print)
    download = made_up_download(lambda prefix: prefix.mkdir())
    assert not download.prefix.exists()
    (download.prefix / "left by a killed install").mkdir(parents=True)
    assert not download.is_complete
    downloads.install([download], print)
    assert [path.name for path in download.prefix.iterdir()] == [".complete"]


def test_a_library_in_an_unfinished_folder_is_not_found(empty_cache):
    prefix = builds.DOWNLOADS[0].prefix
    (prefix / "lib").mkdir(parents=True)
    (library := prefix / "lib/libdnnl.so.3").touch()
    assert library not in builds.find()
    (prefix / ".complete").touch()
    assert builds.find()[0] == library


def test_a_failed_tool_is_reported_in_one_line(empty_cache):
    fail = [sys.executable, "-c", "import sys; sys.exit('noise\\nERROR: no such version')"]
    with pytest.raises(UnavailableError, match="could not install a library: ERROR: no such ver"):
        downloads.install([made_up_download(lambda prefix: downloads.run_tool(fail))], print)


def test_numba_dpex_says_when_there_is_no_python_for_it(empty_cache, tmp_path, monkeypatch):
    (tmp_path / "python3.11").write_text("#!/bin/sh\nexit 127\n")
    (tmp_path / "python3.11").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(sys, "version_info", (3, 13, 0))
    with pytest.raises(UnavailableError, match=r"needs Python 3\.11"):
        downloads.install([dpex.environment.DOWNLOAD], pytest.fail)


@pytest.mark.parametrize(
    ("name", "status", "message"),
    [
        ("Numba-Dpex", 3, "JMBENCH_OFFLINE is set"),
        ("torch", 2, "pip install torch"),
        ("mkl", 2, "choose from numba-dpex, onednn, onemkl"),
    ],
)
def test_install_refuses_in_one_line(empty_cache, monkeypatch, name, status, message):
    monkeypatch.setenv("JMBENCH_OFFLINE", "1")
    done = run_cli("peers", "install", name)
    assert (done.returncode, done.stderr.count("\n")) == (status, 1)
    assert message in done.stderr and not empty_cache.exists()


def test_peers_lists_what_is_installed_and_how_to_get_the_rest(empty_cache):
    rows = {row["name"]: row for row in json.loads(run_cli("peers", "--json").stdout)["peers"]}
    assert rows["numpy"]["installed"] and rows["numpy"]["devices"] == [target_of().device.id]
    assert not rows["numba-dpex"]["installed"]
    assert rows["numba-dpex"]["how_to_get"] == "jmbench peers install numba-dpex"
