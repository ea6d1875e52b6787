"""Which kernels a device gets, judged by the whole list that the runtime reports for it."""

import dataclasses
from types import SimpleNamespace

import pytest

from jmbench.backends import runtime, sycl_devices
from jmbench.backends.device import Combination
from jmbench.errors import UnsupportedError
from jmbench.kernels.catalogue import all_kernels
from jmbench.kernels.families import family_of, known_family, recorded_device
from jmbench.kernels.selection import choose
from jmbench.kernels.target import Target
from jmbench.problem import Problem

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
    (choice,) = choose(Problem(64, 64, 2**25, dtype=dtype), Target(recorded("pvc")))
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


@pytest.mark.parametrize(("hierarchy", "sub_devices"), [("COMPOSITE", 2), ("FLAT", 0)])
def test_a_gpu_says_how_much_of_its_card_it_is(monkeypatch, hierarchy, sub_devices):
    def create_sub_devices(partition):
        if not sub_devices:
            raise runtime.dpctl().SyclSubDeviceCreationError
        return [object()] * sub_devices

    runtime.dpctl()
    monkeypatch.setattr("dpctl.utils.intel_device_info", lambda _: {"gpu_eu_count": 512})
    monkeypatch.setenv("ZE_FLAT_DEVICE_HIERARCHY", hierarchy)
    monkeypatch.setenv("ZE_AFFINITY_MASK", "0")
    details = sycl_devices.gpu_details(SimpleNamespace(create_sub_devices=create_sub_devices))
    assert details["stacks"] == max(sub_devices, 1)
    assert (details["hierarchy"], details["affinity_mask"]) == (hierarchy, "0")
    assert details["eu_count"] == 512
