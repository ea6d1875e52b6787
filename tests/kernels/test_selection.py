"""Which kernels a device gets, judged by the whole list that the runtime reports for it."""

import dataclasses

import pytest

from jmbench.backends.device import Combination
from jmbench.errors import UnsupportedError
from jmbench.kernels.catalogue import all_kernels
from jmbench.kernels.families import family_of, known_family, recorded_device
from jmbench.kernels.selection import choose
from jmbench.kernels.target import Target
from jmbench.problem import Problem
from jmbench.runner.case import Case
from jmbench.runner.measuring.ceilings import ceiling_kernel

FAMILY = {
    "spr": "amx",
    "gnr": "amx",
    "pvc": "pvc",
    "bmg": "bmg",
    "dg2": "dg2",
    "sm_70": "nvidia",
    "sm_90": "nvidia",
    "gfx90a": "cdna",
}


def chosen(device, dtype="bf16", m=2048, patterns=()):
    problem = Problem(m, 2048, 2048, dtype=dtype)
    emulate = "cdna" if family_of(device) == "cdna" else None  # nothing launches on the real one
    return [choice.kernel for choice in choose(problem, Target(device, emulate), patterns)]


def recorded(name, **changes):
    device = recorded_device(name)
    units = ("avx512", "avx2") if device.kind == "cpu" else ()
    return dataclasses.replace(device, vector_units=units, **changes)


@pytest.mark.parametrize("name", FAMILY)
def test_family(name):
    assert family_of(recorded(name)) == known_family(recorded(name)) == FAMILY[name]


@pytest.mark.parametrize(
    ("name", "dtype", "tiles"),
    [
        ("spr", "bf16", [(16, 16, 32)]),
        ("spr", "int8", [(16, 16, 64)]),
        ("gnr", "fp16", [(16, 16, 32)]),
        ("pvc", "bf16", [(8, 16, 16), (32, 64, 16)]),
        ("pvc", "fp16", [(8, 16, 16)]),
        ("pvc", "int8", [(8, 16, 32)]),
        ("pvc", "tf32", [(8, 16, 8)]),
        ("bmg", "bf16", [(8, 16, 16), (32, 64, 16)]),
        ("bmg", "tf32", [(8, 16, 8)]),
        ("dg2", "bf16", [(8, 8, 16)]),
        ("dg2", "fp16", [(8, 8, 16)]),
        ("dg2", "int8", [(8, 8, 32)]),
    ],
)
def test_default_tiles(name, dtype, tiles):
    kernels = chosen(recorded(name), dtype)
    assert [kernel.tile for kernel in kernels] == tiles
    assert {(k.family, k.engine, k.dtype) for k in kernels} == {
        (FAMILY[name], "joint_matrix", dtype)
    }


@pytest.mark.parametrize("name", FAMILY)
@pytest.mark.parametrize("dtype", ["bf16", "fp16", "tf32", "int8"])
def test_no_device_is_offered_a_tile_that_it_lacks(name, dtype):
    device = recorded(name)
    try:
        kernels = chosen(device, dtype, patterns=["all"])
    except UnsupportedError:
        kernels = []
    on_tiles = [kernel for kernel in kernels if kernel.engine != "native" and kernel.tile]
    for kernel in on_tiles:
        assert kernel.family == FAMILY[name]
        assert any(row.allows(kernel.tile, dtype) for row in device.combinations)
    has_type = any(row.atype == dtype for row in device.combinations)
    is_built = any(k.family == FAMILY[name] for k in all_kernels())
    if name != "sm_70":  # its PTX is not built
        assert bool(on_tiles) == (has_type and is_built)


def test_cdna_is_not_taken_for_pvc():
    assert [kernel.name for kernel in chosen(recorded("gfx90a"))] == ["cdna_portable"]


def test_sapphire_rapids_has_no_fp16_tile():
    assert [kernel.engine for kernel in chosen(recorded("spr"), "fp16")] == ["simd"]


def test_a_few_rows_get_the_small_tile():
    assert [kernel.tile for kernel in chosen(recorded("pvc"), m=4)] == [(1, 64, 16)]


@pytest.mark.parametrize("dtype", ["bf16", "fp16", "tf32", "int8"])
def test_a_k_beyond_checked_loads_goes_to_the_portable_kernel(dtype):
    (choice,) = choose(Problem(1024, 1024, 2**25, dtype=dtype), Target(recorded("pvc")))
    assert choice.kernel.name == "pvc_portable"


@pytest.mark.parametrize("name", ["spr", "pvc", "bmg", "dg2"])
def test_classic_runs_only_when_named(name):
    assert "classic" not in [kernel.name for kernel in chosen(recorded(name))]
    assert [kernel.family for kernel in chosen(recorded(name), patterns=["classic"])] == [
        FAMILY[name]
    ]


def test_a_sum_of_another_type_is_no_match():
    rows = tuple(row for row in recorded("pvc").combinations if row.ctype != "fp32")
    with pytest.raises(UnsupportedError, match="reports no 8x16x16 tile for bf16"):
        chosen(recorded("pvc", combinations=rows), patterns=["pvc_blocked"])


@pytest.mark.parametrize(
    ("units", "dtype", "kernel", "ceiling"),
    [
        (("avx512_bf16", "avx512", "avx2"), "bf16", "simd_avx512_bf16", "bf16"),
        (("avx512_bf16", "avx512", "avx2"), "fp16", "simd_avx512", "fp32"),
        (("avx512", "avx2"), "bf16", "simd_avx512", "fp32"),
        (("avx2",), "bf16", "simd_avx2", "fp32"),
    ],
)
def test_a_cpu_without_tiles_gets_its_fastest_unit_and_that_ceiling(units, dtype, kernel, ceiling):
    target = Target(dataclasses.replace(recorded("spr"), combinations=(), vector_units=units))
    problem = Problem(512, 512, 512, dtype=dtype)
    (choice,) = choose(problem, target)
    assert choice.kernel.name == kernel
    for case in (Case(problem, target, choice), Case(problem, target, peer="onednn")):
        assert ceiling_kernel(case).dtype == ceiling
    assert (
        ceiling_kernel(Case(problem, target, *choose(problem, target, ["*avx2"]))).dtype == "fp32"
    )


def test_dot_products_for_a_few_rows_have_a_short_micro_kernel():
    units = ("avx512_bf16", "avx512", "avx2")
    target = Target(dataclasses.replace(recorded("spr"), combinations=(), vector_units=units))
    names = [choose(Problem(m, 4096, 4096), target)[0].kernel.name for m in (1, 8, 9)]
    assert names == ["simd_skinny_bf16", "simd_skinny_bf16", "simd_avx512_bf16"]


def test_a_launch_of_too_many_work_items_is_refused():
    with pytest.raises(UnsupportedError, match="more work-items than one launch can have"):
        choose(Problem(70_000_000, 1, 1, dtype="fp32"), Target(recorded("bmg")))


def test_an_empty_list_means_no_matrix_hardware():
    cpu, gpu = recorded("spr", combinations=()), recorded("bmg", combinations=())
    assert family_of(cpu) is family_of(gpu) is None
    assert [kernel.engine for kernel in chosen(cpu)] == ["simd"]
    with pytest.raises(UnsupportedError):
        chosen(gpu, patterns=["bmg_*"])


@pytest.mark.parametrize(("columns", "name"), [(8, "dg2_blocked"), (16, "pvc_portable")])
def test_an_unknown_device_with_a_usable_tile_gets_a_portable_kernel(columns, name):
    types = {"atype": "bf16", "btype": "bf16", "ctype": "fp32", "dtype": "fp32"}
    rows = (
        Combination(msize=64, nsize=64, ksize=64, **types),
        Combination(max_msize=8, nsize=columns, ksize=16, **types),
    )
    device = recorded("pvc", architecture="unknown", combinations=rows)
    assert known_family(device) is None
    assert [(k.name, k.tile) for k in chosen(device)] == [(name, (8, columns, 16))]
