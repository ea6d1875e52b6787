"""The catalogue of built kernels, held to everything else that names them."""

import json
import re

import pytest
from support import GPU_FAMILIES, ROOT, twins

from jmbench.dtypes import DTYPES, WEIGHTS
from jmbench.kernels.catalogue import Role, all_kernels
from jmbench.kernels.defaults import TABLES
from jmbench.problem import OPS

DEFAULTS = sorted(TABLES.rglob("*.json"))
ROW_KEYS = {"kernels", "dtypes", "weights", "shapes", "most_rows"}


def identity(kernel):
    return kernel.name, kernel.family, kernel.dtype, kernel.tile, kernel.sub_group_block


def names_in(table):
    return {name for row in json.loads(table.read_text()) for name in row["kernels"]}


def folder_of(kernel):
    if kernel.op == "gemm":
        return kernel.activations or ("lowbit" if kernel.weights else "")
    return kernel.op.removesuffix("_gemm")


def instances_for(table):
    """Those that a table may name: its folder is their workload, and its name their family."""
    family = [kernel for kernel in all_kernels() if kernel.family == table.stem]
    if not any(not kernel.is_emulated for kernel in family):
        pytest.skip(f"this build left {table.stem} out")
    return [k for k in family if TABLES / folder_of(k) == table.parent]


@pytest.mark.parametrize("table", DEFAULTS, ids=lambda path: str(path.relative_to(TABLES)))
def test_a_table_of_defaults_names_only_what_is_built(table):
    instances = instances_for(table)
    # A CPU's table may also name a kernel of a vector unit that every such CPU has.
    if table.stem.startswith(("amx", "avx")):
        instances += instances_for(table.with_stem("avx2"))
    for row in json.loads(table.read_text()):
        assert row.keys() <= ROW_KEYS
        assert set(row.get("dtypes", ())) <= set(DTYPES)
        assert set(row.get("weights", ())) <= {*WEIGHTS, *DTYPES}
        for name, blocking in row["kernels"].items():
            named = [kernel for kernel in instances if kernel.name == name]
            assert named, name
            assert all(blocking.keys() <= kernel.knobs.keys() for kernel in named), name
            assert all(kernel.role != Role.BASELINE for kernel in named), name
            assert set(row.get("dtypes", ())) <= {kernel.dtype for kernel in named}, name


def test_every_family_has_a_table_for_each_of_its_workloads():
    folders = {
        (kernel.family, folder_of(kernel))
        for kernel in all_kernels()
        if kernel.op in OPS and kernel.family != "any"  # which has one kernel
    }
    assert {TABLES / folder / f"{family}.json" for family, folder in folders} <= set(DEFAULTS)


@pytest.mark.parametrize("family", ["amx", "pvc", "bmg", "dg2"])
def test_every_intel_instance_has_an_emulated_twin(family):
    own = [kernel for kernel in all_kernels() if kernel.family == family]
    native = sorted((identity(k) for k in own if not k.is_emulated), key=str)
    assert native and native == sorted((identity(k) for k in own if k.is_emulated), key=str)


def test_every_twin_for_a_gpu_is_among_those_that_the_kernel_tests_run():
    run = [*twins(), *twins(low_bit=True), *twins("attention"), *twins("peak_matrix")]
    run += [*twins(low_bit=True, activations="q8_1"), *twins("grouped_gemm", low_bit=True)]
    assert set(run) == {k for k in all_kernels() if k.is_emulated and k.family in GPU_FAMILIES}


def test_the_map_of_the_sources_is_true_and_has_every_default():
    sources = ROOT / "sycl_src"
    rows = re.findall(
        r"^\| (`.+`) \| \[.+\]\((.+?)\) \|", (sources / "README.md").read_text(), re.M
    )
    mapped = {name for names, _ in rows for name in re.findall(r"`(\w+)`", names)}
    assert all((sources / file).is_file() for _, file in rows)
    assert mapped >= {name for table in DEFAULTS for name in names_in(table)}
    if {kernel.family for kernel in all_kernels() if not kernel.is_emulated} >= set(GPU_FAMILIES):
        assert mapped <= {kernel.name for kernel in all_kernels()}
