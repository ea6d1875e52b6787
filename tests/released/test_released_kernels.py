"""The first release's kernels keep their names, types and knobs, and its inspect files open."""

import itertools
import json
import os
from pathlib import Path

import pytest
from support import run_cli

RELEASED = Path(__file__).parent
KERNELS = json.loads((RELEASED / "kernels-1.json").read_text())
FAMILIES = sorted({row["family"] for row in KERNELS})
INSPECTED = RELEASED / "inspect-1.json"
COMPARED_COUNTS = (
    "matrix_instructions",
    "registers",
    "spill_bytes",
    "private_bytes",
    "local_bytes",
)


@pytest.fixture(scope="module")
def built():
    """The knobs of each kernel, by everything that selects it."""
    knobs = {}
    for row in json.loads(run_cli("kernels", "--json").stdout)["kernels"]:
        for each in row["instances"]:
            names = set(each["knobs"]) | ({"sg"} if each["sg"] else set())
            for weights in each["weights"] or [None]:
                where = (row["kernel"], row["op"], each["family"], each["engine"])
                knobs[*where, each["dtype"], weights] = names
    return knobs


@pytest.mark.parametrize("family", FAMILIES)
def test_every_kernel_is_still_built_with_its_knobs(built, family):
    # Another compiler, its flags, or no network can leave a whole family out of a build.
    is_custom_build = any(map(os.environ.get, ("CXX", "CXXFLAGS", "JMBENCH_OFFLINE")))
    is_built = any(key[2] == family and key[3] != "emulated" for key in built)
    if is_custom_build and not is_built:
        pytest.skip(f"this build left {family} out")
    for row in KERNELS:
        if row["family"] != family:
            continue
        weights = row["weights"].split() or [None]
        for variant in itertools.product(row["engines"].split(), row["dtypes"].split(), weights):
            key = (row["kernel"], row["op"], family, *variant)
            assert key in built
            assert set(row["knobs"].split()) <= built[key], key


def test_compare_reads_every_row_and_count_of_an_inspect_file(tmp_path):
    document = json.loads(INSPECTED.read_text())
    for row in document["kernels"]:
        row |= {name: row[name] + 1 for name in COMPARED_COUNTS if row[name] is not None}
    (grown := tmp_path / "grown.json").write_text(json.dumps(document))
    result = run_cli("compare", INSPECTED, grown, "--json")
    assert result.returncode == 1, result.stderr
    for row, case in zip(document["kernels"], json.loads(result.stdout)["cases"], strict=True):
        assert identity(row) == identity(case)
        assert all(name in case["changes"] for name in COMPARED_COUNTS if row[name] is not None)


def test_an_inspect_file_pairs_with_todays(tmp_path):
    released = json.loads(INSPECTED.read_text())["kernels"]
    path = tmp_path / "today.json"
    result = run_cli("inspect", "--kernel", "ladder2_tile,classic", "--json", path)
    assert result.returncode == 0, result.stderr
    today = json.loads(path.read_text())
    assert all(released[0].keys() <= row.keys() for row in today["kernels"])

    cases = json.loads(run_cli("compare", INSPECTED, path, "--json").stdout)["cases"]
    paired = {identity(case) for case in cases if case["verdict"] not in ("new", "missing")}
    wanted = {
        identity(row)
        for row in released
        if row["kernel"] in ("ladder2_tile", "classic") and row["family"] in today["tools"]
    }
    assert wanted and wanted <= paired


def identity(row):
    return row["family"], row["kernel"], row["dtype"]
