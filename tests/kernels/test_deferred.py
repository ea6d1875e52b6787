"""The libraries that `make run` leaves for their first use. Built ones stand in for a compile."""

import json
import sys
from pathlib import Path

import libraries
import pytest

import jmbench
from jmbench.backends.installed import build_info, catalogue_document, device_code_dir
from jmbench.kernels import building, deferred
from jmbench.kernels.catalogue import all_kernels, not_built_note
from jmbench.toolchain import progress


def built_at_first(*cpu_flags):
    every = {part.library for part in libraries.all_parts()}
    return {each.name for each in every - {*libraries.deferrable(every, ["sse2", *cpu_flags])}}


def test_only_what_this_cpu_runs_is_built_at_first(monkeypatch):
    for variable in ("JMBENCH_FAMILIES", "JMBENCH_KERNELS"):
        monkeypatch.delenv(variable, raising=False)
    assert built_at_first() == {"simd", "simd_avx512_bf16"}
    assert built_at_first("amx_tile") == {"simd", "simd_avx512_bf16", "amx"}
    monkeypatch.setenv("JMBENCH_FAMILIES", "pvc")
    assert "pvc" in built_at_first()


def as_a_new_process():
    for cached in (all_kernels, building.build, deferred.require_kernels):
        cached.cache_clear()


@pytest.fixture
def compiled(tmp_path, monkeypatch):
    """Defers two libraries, and gives the names of those that are then compiled."""
    document, names = catalogue_document(), []
    entries = document["kernels"]
    rows = [
        {"name": name, "family": name[:3], "code": "spirv", "emulated": True}
        for name in ("dg2_emulated", "pvc_emulated")
    ]
    left_out = [f"{row['name']}.so" for row in rows]
    kept = [entry for entry in entries if entry["library"] not in left_out]
    monkeypatch.setitem(document, "kernels", kept)
    links = [row | {"link": str(tmp_path / "links" / row["name"])} for row in rows]
    monkeypatch.setitem(document, "deferred", links)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    (tmp_path / "units").mkdir()
    for row in rows:
        (tmp_path / "units" / f"{row['name']}.cpp").write_text(f"// {row['name']}")
    monkeypatch.setattr(deferred, "include_dir", lambda: tmp_path)

    def compile_(recipe, cache, key):
        names.append(recipe.library)
        (folder := cache / f"{key}-0").mkdir(parents=True)
        (folder / recipe.library).symlink_to(device_code_dir() / recipe.library)
        own = [entry for entry in entries if entry["library"] == recipe.library]
        (folder / building.DESCRIPTION).write_text(json.dumps(own))
        (folder / building.MANIFEST).write_text(json.dumps({"read": {}, "made": {}}))
        return folder

    monkeypatch.setattr(building, "_compile", compile_)
    as_a_new_process()
    yield names
    as_a_new_process()


def test_a_family_is_built_once_when_it_is_first_asked_for(compiled):
    jmbench.run(size=8, device="cpu", list=True)
    assert not compiled and "pvc, dg2" in not_built_note()
    for _ in range(2):
        as_a_new_process()
        assert jmbench.run(size=64, emulate="dg2", list=True).kernel[0].startswith("dg2_")
    assert compiled == ["dg2_emulated.so"]
    assert "dg2" not in not_built_note()
    with pytest.raises(jmbench.InputError, match="kernels for pvc are built on their first use"):
        jmbench.run(device="cpu", kernel="no_such", list=True)


def test_a_library_that_has_left_the_cache_is_built_again(compiled, tmp_path):
    deferred.require_kernels("dg2", emulated=True)
    (tmp_path / "jmbench").rename(tmp_path / "gone")
    as_a_new_process()
    assert not [k for k in all_kernels() if k.family == "dg2" and k.is_emulated]
    deferred.require_kernels("dg2", emulated=True)
    assert [k for k in all_kernels() if k.family == "dg2" and k.is_emulated]


@pytest.mark.parametrize("status", [0, 5])
def test_pips_output_is_shown_only_if_it_fails(status, capsys):
    command = [sys.executable, "-Sc", f"print('error: no'); raise SystemExit({status})"]
    assert progress.run_pip("building", command) == status
    assert capsys.readouterr().err == "jmbench: building\n" + ("error: no\n" if status else "")


def test_a_long_step_shows_how_far_it_is(tmp_path, monkeypatch):
    seen = tmp_path / "seen"
    monkeypatch.setattr(progress, "LOG_S", 0.01)
    monkeypatch.setattr(progress, "_write", lambda text: "3 of 7 steps" in text and seen.touch())
    waits = f"echo '  [3/7] Linking'; while [ ! -e {seen} ]; do sleep 0.01; done"
    assert progress.run_pip("building", ["timeout", "60", "sh", "-c", waits]) == 0


@pytest.mark.parametrize(
    ("cxx", "is_passed_over"),
    [("", False), ("{own}", False), ("{own} -DX", True), ("/bin/true", True), ("no-such", True)],
)
def test_a_cxx_that_is_not_used_is_warned_about(
    cxx, is_passed_over, compiled, monkeypatch, recwarn
):
    if not Path(build_info()["compiler"]).exists():
        pytest.skip("needs the compiler that built jmbench")
    monkeypatch.setenv("CXX", cxx.format(own=build_info()["compiler"]))
    deferred.require_kernels("dg2", emulated=True)
    assert any("is not used" in str(each.message) for each in recwarn) == is_passed_over
