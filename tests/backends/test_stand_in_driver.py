"""Intel's real Level Zero driver, told to pretend that it has a card.

It lists the card, compiles, checks limits and accepts submissions. It executes nothing.
"""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from jmbench.kernels.catalogue import all_kernels
from jmbench.kernels.contender import DIRECT_NOTE
from jmbench.toolchain.intel_gpu import DRIVER, LIBRARIES, TOOLS

pytestmark = pytest.mark.skipif(
    not (TOOLS.prefix / DRIVER).exists(),
    reason=f"needs the Level Zero driver, which `make inspect-tools` puts in a new {TOOLS.prefix}",
)

SUBMIT = Path(__file__).with_name("submit.py")
# Slices, Xe cores in each, and execution units in each of those.
SIZES = {"pvc": "8x8x8", "bmg-g21": "5x4x8", "bmg-g31": "8x4x8", "dg2-g10": "8x4x16"}
SETTINGS = {
    "ZE_ENABLE_ALT_DRIVERS": str(TOOLS.prefix / DRIVER),
    "NEOReadDebugKeys": "1",
    "SetCommandStreamReceiver": "1",  # commands would go to a file; other modes open a socket
    "UseAubStream": "0",
    "UseExternalAllocatorForSshAndDsh": "0",
    "NEO_CACHE_PERSISTENT": "0",
    "SYCL_UR_USE_LEVEL_ZERO_V2": "0",  # the second adapter cannot make a context in this mode
    "ONEAPI_DEVICE_SELECTOR": "level_zero:gpu;opencl:cpu",  # hides a real card's other driver
}


@pytest.fixture
def python_on(tmp_path):
    def run(product, *arguments, **settings):
        libraries = TOOLS.prefix / LIBRARIES
        loader = [libraries / "ld-linux-x86-64.so.2", "--library-path", libraries]
        size = SIZES.get(product, "2x4x8")
        card = {"ProductFamilyOverride": product, "HardwareInfoOverride": size}
        done = subprocess.run(
            [*loader, sys.executable, "-P", *arguments],
            env=os.environ | SETTINGS | card | settings,
            cwd=tmp_path,
            capture_output=True,
            text=True,
            timeout=300,
        )
        assert done.returncode == 0, done.stderr
        return done

    return run


@pytest.fixture
def submit(python_on):
    def run(product, *steps, device="", **settings):
        return json.loads(python_on(product, SUBMIT, device, *steps, **settings).stdout)

    return run


def column(rows, name):
    assert isinstance(rows, list), rows  # or else it is the driver's refusal
    return [row[name] for row in rows]


def entries_built_for(family):
    kernel = next(k for k in all_kernels() if k.family == family and not k.is_emulated)
    code = b"".join(path.read_bytes() for path in kernel.code_files)
    return {name.decode() for name in re.findall(rb"_ZTSN2jm5Entry\w+(?=\0)", code)}


@pytest.mark.parametrize(
    ("product", "family"), [("pvc", "pvc"), ("bmg-g21", "bmg"), ("dg2-g10", "dg2")]
)
def test_every_kernel_copy_and_probe_is_accepted(submit, product, family):
    report = submit(product, "everything")
    assert "ladder1_scalar" in column(report["everything"], "kernel")
    assert DIRECT_NOTE not in column(report["everything"], "note")
    assert set() < entries_built_for(family) <= set(report["entries"])


@pytest.mark.parametrize(
    ("product", "family"),
    [("lnl-m", "bmg"), ("ptl-h", "bmg"), ("arl-h", "dg2"), ("bmg-g31", "bmg")],
)
def test_the_defaults_are_accepted_on_other_products(submit, product, family):
    rows = submit(product, "defaults")["defaults"]
    others = {"lowbit_skinny", "lowbit_blocked", "attention_local"}
    assert set(column(rows, "kernel")) >= {f"{family}_blocked", *others}
    assert set(column(rows, "note")) == {DIRECT_NOTE if product == "bmg-g31" else None}


@pytest.mark.parametrize(
    ("product", "settings", "stacks"),
    [
        ("bmg-g21", {"CreateMultipleRootDevices": "2"}, [1, 1]),
        ("pvc", {"CreateMultipleSubDevices": "2", "ZE_FLAT_DEVICE_HIERARCHY": "FLAT"}, [1, 1]),
        ("pvc", {"CreateMultipleSubDevices": "2", "ZE_FLAT_DEVICE_HIERARCHY": "COMPOSITE"}, [2]),
    ],
)
def test_two_cards_and_two_stacks(submit, product, settings, stacks):
    report = submit(product, "gemm", device="all", **settings)
    assert column(report["gemm"], "device") == [f"level_zero:gpu:{i}" for i in range(len(stacks))]
    assert column(report["details"], "stacks") == stacks
    assert report["details"][0]["hierarchy"] == settings.get("ZE_FLAT_DEVICE_HIERARCHY", "default")
    assert report["details"][0]["eu_count"] == (512 * stacks[0] if product == "pvc" else 160)
    assert report["cards_in_context"] == [1] * len(stacks)


@pytest.mark.parametrize(
    ("product", "fault", "says"),
    [
        ("bmg-g21", "oversized_group", "cannot exceed 512"),
        ("bmg-g31", "oversized_group", "cannot exceed 512"),
        ("dg2-g10", "foreign_tile", "incompatible"),
    ],
)
def test_a_planted_fault_is_refused(submit, product, fault, says):
    assert re.match(f"refused: .*{says}", str(submit(product, fault)[fault]))


def test_a_card_newer_than_the_runtime_is_named_with_the_runtime_that_knows_it(python_on):
    done = python_on("bmg-g31", "-m", "jmbench", "--size", "256", "--list")
    assert "bmg_blocked" in done.stdout
    (line,) = done.stderr.splitlines()
    assert re.search(r"level_zero:gpu:0 \(Intel.*DPC\+\+ 2026", line)


@pytest.mark.parametrize(("product", "why"), [("mtl-h", "no matrix hardware"), ("wcl", "2026")])
def test_a_gpu_that_is_passed_over_is_named(python_on, product, why):
    done = python_on(product, "-m", "jmbench", "--size", "256", "--list")
    assert "simd_" in done.stdout
    (line,) = done.stderr.splitlines()
    assert re.search(rf"level_zero:gpu:0 \(Intel.* is passed over: .*{why}", line)


@pytest.mark.parametrize("command", ["devices", "--device cpu --size 64 --check-only"])
def test_a_gpu_without_a_context_costs_one_warning(python_on, command):
    done = python_on("bmg-g21", "-m", "jmbench", *command.split(), SYCL_UR_USE_LEVEL_ZERO_V2="1")
    assert ("opencl:cpu:0" if command == "devices" else "passed") in done.stdout
    (line,) = [line for line in done.stderr.splitlines() if "warning" in line]
    assert "level_zero:gpu:0" in line and "its driver cannot open it" in line
