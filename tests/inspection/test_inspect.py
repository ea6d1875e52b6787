"""`jmbench inspect`, with the real back ends where they are here, and with broken ones."""

import json
import os
from types import SimpleNamespace

import pytest
from support import rows_of, run_cli

from jmbench.inspection import ocloc, opencl_aot
from jmbench.inspection.back_end import BuildError, Compiled, Counts
from jmbench.inspection.survey import inspect_kernel, inspect_kernels
from jmbench.kernels.catalogue import all_kernels
from jmbench.kernels.defaults import TABLES


def without_ocloc(folder):
    return os.environ | {"PATH": str(folder), "XDG_CACHE_HOME": str(folder)}


@pytest.mark.parametrize("family", ["pvc", "bmg", "dg2"])
def test_default_kernels_keep_everything_in_registers(family):
    table = json.loads((TABLES / f"{family}.json").read_text())
    names = {name for row in table for name in row["kernels"]}
    rows = rows_of(family, *names)
    assert {row["kernel"] for row in rows} == names
    for row in rows:
        assert row["status"] == "passed", row
        assert (row["spill_bytes"], row["private_bytes"], row["calls"]) == (0, 0, 0), row
        is_staged = row["kernel"] == "stream_k"  # its tiles come from local memory
        is_small = row["kernel"].endswith("small_m") or (is_staged and family != "dg2")
        assert row["registers"] == (128 if is_small else 256), row
        assert row["instructions"] > row["loop_instructions"] > row["loop_matrix_instructions"], row
        assert row["eu_fusion"] is (True if family == "dg2" else None), row
        if family != "dg2" and not is_staged:
            assert row["block_loads"] >= 10, row
            assert row["prefetches"] >= 2, row


def test_amx_leaves_one_tile_register_unused():
    for row in rows_of("amx", "amx_blocked"):
        assert row["matrix_instructions"] >= 4, row
        assert (row["registers"], row["spill_bytes"]) == (7, 0), row
        assert row["loop_opcodes"]["tileloadd"] >= row["loop_matrix_instructions"] >= 4, row


def test_a_users_own_kernel(tmp_path):
    rows_of("dg2", "dg2_local")  # skips without ocloc
    assert run_cli("new-kernel", "mine", cwd=tmp_path).returncode == 0
    (row,) = inspect_kernels(["pvc"], users_file=tmp_path / "mine.cpp").rows
    assert (row["kernel"], row["status"], row["tile"]) == ("mine", "passed", "8x16x16")


def test_the_command_writes_json_and_assembly(tmp_path):
    arguments = ("inspect", "--family", "cdna", "--kernel", "cdna_*")
    done = run_cli(*arguments, "--json", "--loop", "--asm", tmp_path / "asm")
    assert done.returncode == 0, done.stderr
    rows = json.loads(done.stdout)["kernels"]
    assert [row["dtype"] for row in rows] == ["bf16", "fp16", "int8"]
    for row in rows:
        assembly = (tmp_path / "asm" / f"cdna-cdna_portable-{row['dtype']}.s").read_text()
        assert assembly.count("v_mfma") == row["matrix_instructions"] > 0
        assert (row["spill_bytes"], row["private_bytes"], row["calls"]) == (0, 0, 0)
        assert row["loop"] in assembly
        assert row["loop"].count("v_mfma") == row["loop_matrix_instructions"] > 0
        assert row["local_bytes"] == 4 * 16 * 16 * 4
    (tmp_path / "code.json").write_text(done.stdout)
    assert run_cli("compare", tmp_path / "code.json", tmp_path / "code.json").returncode == 0


@pytest.mark.parametrize(
    ("misdeed", "reason"),
    [
        ("kill -SEGV $$", "ocloc crashed: Segmentation fault"),
        ("echo 'error: no such tile'; exit 1", "ocloc failed: error: no such tile"),
        ("exit 0", "ocloc wrote no assembly for it"),
    ],
)
def test_a_back_end_that_breaks_is_a_failed_row(tmp_path, misdeed, reason):
    (tmp_path / "ocloc").write_text(f'#!/bin/sh\n[ "$1" = --version ] && exit\n{misdeed}\n')
    (tmp_path / "ocloc").chmod(0o755)
    arguments = ("--family", "dg2,cdna", "--kernel", "dg2_local,cdna_portable", "--json")
    done = run_cli("inspect", *arguments, env=without_ocloc(tmp_path))
    assert done.returncode == 1
    assert [row["reason"] for row in json.loads(done.stdout)["kernels"]] == [reason, *[None] * 3]


def test_a_matrix_kernel_without_its_instruction_fails():
    kernel = next(kernel for kernel in all_kernels() if kernel.name == "dg2_local")
    scalar = SimpleNamespace(compile=lambda *_: Compiled("", Counts(matrix_instructions=0)))
    row = inspect_kernel(kernel, scalar)
    assert (row["status"], row["reason"]) == ("failed", "its code has no matrix instruction")


@pytest.mark.parametrize(
    ("arguments", "status", "says"),
    [
        (["--family", "pvc"], 3, "make inspect-tools"),
        (["--family", "all", "--kernel", "dg2_*,cdna_*"], 3, "dg2 needs ocloc"),
        (["--family", "xe9"], 2, "choose from amx, pvc"),
        (["--family", "cdna", "--kernel", "nothing"], 2, "cdna_portable"),
    ],
)
def test_refusals_are_one_line(tmp_path, arguments, status, says):
    done = run_cli("inspect", *arguments, env=without_ocloc(tmp_path))
    assert (done.returncode, len(done.stderr.splitlines())) == (status, 1)
    assert says in done.stderr


def test_only_the_main_loop_counts_and_spills_are_seen():
    load = "send.ugm (1|M0) r1 r2 // wr:1+0, rd:{}; load_block2d.ugm.d16.a64"
    loop = ["L8:", "L16:", load.format(0), "(W&f0.0) jmpi L16", load.format(8), "dpas.8x8 (16|M0)"]
    assembly = "\n".join([load.format(0), *loop, "(W&f0.0) jmpi L8", load.format(4)])
    info = "kernels:\n"
    for name, spill in (("other", 0), ("ours", 640)):
        info += f"  - name: {name}\n    execution_env:\n      grf_count: 256\n"
        info += f"      spill_size: {spill}\n      private_size: {spill // 10}\n"
    counts = ocloc.read_counts(assembly, info, "ours")
    assert (counts.block_loads, counts.prefetches) == (1, 1)
    assert (counts.spill_bytes, counts.private_bytes) == (640, 64)


@pytest.mark.parametrize(
    ("lines", "says"),
    [
        (["registers: 256"], "no grf_count"),
        (["grf_count: 256", "spill_bytes: 64"], "spill_bytes"),
        (["grf_count: 256", "usage: stack_space", "size: 64"], "stack_space"),
    ],
)
def test_a_description_in_other_words_is_not_read_as_no_spills(lines, says):
    info = "kernels:\n  - name: ours\n" + "".join(f"      {line}\n" for line in lines)
    with pytest.raises(BuildError, match=says):
        ocloc.read_counts("", info, "ours")


def test_an_amx_tile_on_the_stack_is_a_spill():
    stores = ["tilestored [rax+rcx*1],tmm0", "tilestored [rsp+rbp*1+0x400],tmm1"]
    assert opencl_aot.read_counts("\n".join(stores)).spill_bytes == 1024


def test_offline_nothing_is_fetched(tmp_path):
    environment = without_ocloc(tmp_path) | {"JMBENCH_OFFLINE": "1"}
    done = run_cli("inspect", "--fetch", env=environment)
    assert (done.returncode, list(tmp_path.iterdir())) == (3, [])
    (line,) = done.stderr.splitlines()
    assert "JMBENCH_OFFLINE" in line
