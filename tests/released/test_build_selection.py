"""JMBENCH_FAMILIES and JMBENCH_KERNELS still build at least what they built."""

import json
from pathlib import Path

import libraries
import pytest

from jmbench.backends.installed import build_info

pytestmark = pytest.mark.skipif(
    not Path(build_info()["compiler"]).exists(), reason="needs the compiler that built jmbench"
)
RELEASED = json.loads(Path(__file__).with_name("build-selection-1.json").read_text())
VECTOR_UNITS = ("any", "avx2", "avx512", "avx512_bf16")


@pytest.fixture(scope="module")
def names_of():
    parts = libraries.all_parts()
    names = libraries.kernel_names(parts, libraries.host_compiler(build_info()))
    return dict(zip(parts, names, strict=True))


@pytest.fixture
def built_with(names_of, monkeypatch):
    """Each kernel's name, its library's family, and whether it is emulated."""
    monkeypatch.setattr(libraries, "kernel_names", lambda parts, _: [names_of[p] for p in parts])

    def built_with(families="", kernels=""):
        monkeypatch.setenv("JMBENCH_FAMILIES", families)
        monkeypatch.setenv("JMBENCH_KERNELS", kernels)
        return {
            (name, part.library.family, part.library.emulated)
            for part in libraries.chosen_parts(build_info())
            for name in names_of[part]
        }

    return built_with


def released(value):
    return {
        (
            row["kernel"],
            "simd" if row["family"] in VECTOR_UNITS else row["family"],
            row["engine"] == "emulated",
        )
        for row in RELEASED[value]
    }


@pytest.mark.parametrize("value", RELEASED)
def test_a_family_builds_what_it_did_and_no_other_family(built_with, value):
    built = built_with(value)
    assert built >= released(value)
    if value == "attention":
        assert ("attention_local", "nvidia", False) not in built  # it would fetch CUDA's tools
    else:
        assert {family for _, family, _ in built} == {value}


def test_the_families_together_build_everything(built_with):
    assert built_with("simd,amx pvc, bmg,dg2,nvidia,cdna") == built_with()


@pytest.mark.parametrize("value", RELEASED)
def test_a_kernel_can_be_built_by_its_name(built_with, value):
    for row in released(value):
        assert row in built_with(kernels=row[0])


def test_patterns_and_families_narrow_the_build(built_with):
    assert {family for _, family, _ in built_with(kernels="amx_blocked")} == {"amx"}
    built = built_with("dg2", "ladder*,simd_avx2")
    assert {(name[:6], family) for name, family, _ in built} == {("ladder", "dg2")}
    assert not built_with(kernels="no_such_kernel")
