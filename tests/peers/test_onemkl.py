import contextlib

import pytest
from support import assert_passes, target_of

from jmbench.backends import host
from jmbench.errors import UnavailableError
from jmbench.peers import all_peers
from jmbench.problem import LAYOUTS, Problem
from jmbench.workloads.gemm.data import real_operands

PEER = all_peers()["onemkl"]
needs_onemkl = pytest.mark.skipif(not PEER.is_installed(), reason=f"needs: {PEER.how_to_get}")


def open_peer(problem):
    return PEER.open(problem, target_of().device)


@needs_onemkl
@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("dtype", ["bf16", "fp16", "fp32"])
def test_each_routine_passes_the_check(monkeypatch, dtype, layout):
    # oneMKL emulates the instructions that this CPU lacks.
    monkeypatch.setattr(host, "cpu_flags", lambda: frozenset({"amx_bf16", "amx_fp16"}))
    batch = 3 if layout[0] == "n" else 1
    problem = Problem(130, 70, 37, batch, dtype, layout=layout, bias=True, broadcast="b")
    assert_passes(open_peer(problem), problem)


@needs_onemkl
@pytest.mark.parametrize(
    ("flags", "epilogue", "note"),
    [
        ({"amx_bf16"}, "none", "cblas_gemm_bf16bf16f32_compute in oneMKL 20"),
        (set(), "gelu", "fp32 inputs; the epilogue is a second pass; cblas_sgemm_compute"),
    ],
)
def test_its_note_says_what_ran(monkeypatch, flags, epilogue, note):
    monkeypatch.setattr(host, "cpu_flags", lambda: frozenset(flags))
    problem = Problem(8, 8, 8, epilogue=epilogue)
    with contextlib.closing(open_peer(problem)) as peer:
        terms = peer.prepare(real_operands(problem, 0))
    assert terms.note.startswith(note) and terms.pack_ms > 0


@pytest.mark.parametrize(("damaged", "cause"), [(False, "no libmkl_core"), (True, "too short")])
def test_a_named_folder_that_cannot_be_used_says_why(tmp_path, monkeypatch, damaged, cause):
    for layer in ("core", "gnu_thread", "intel_lp64") if damaged else ():
        (tmp_path / f"libmkl_{layer}.so.3").touch()
    monkeypatch.setenv("JMBENCH_MKL", str(tmp_path))
    with pytest.raises(UnavailableError, match=cause):
        open_peer(Problem(8, 8, 8))
