"""`conform` and `tiles` from start to end: which cells, and where they are built and run."""

import contextlib
import dataclasses
import functools
import os
from collections.abc import Callable, Iterable, Iterator
from multiprocessing.pool import ThreadPool
from typing import ClassVar

from jmbench.backends.discovery import find_devices
from jmbench.conformance.batches import Batches
from jmbench.conformance.case import COMMANDS, CellCase, CellJob
from jmbench.conformance.cells import Cell
from jmbench.conformance.loops import loop_cells
from jmbench.conformance.sweep import Sweep
from jmbench.errors import InputError, UnavailableError
from jmbench.inspection.back_end import BackEnd
from jmbench.inspection.survey import inspect_kernel, open_back_end
from jmbench.kernels.families import EMULATED_AS, recorded_device
from jmbench.kernels.target import Target
from jmbench.record import CONFORM, TILE, Record, Status
from jmbench.reports.compare.gate import matches
from jmbench.runner.measuring.supervisor import Supervisor
from jmbench.runner.options import CellOptions
from jmbench.runner.session import SessionOf


class CellSession(SessionOf[CellOptions, CellCase]):
    OP: ClassVar[str]
    OPTIONS = CellOptions

    def _list_cases(self) -> list[list[CellCase]]:
        options = self.options
        groups = [
            [
                CellCase(self.OP, cell, target, bool(options.compile_only), options.seed)
                for cell in cells_of(self.OP, Sweep(target.model), options.all_sizes)
            ]
            for target in _targets(options)
        ]
        names = [case.cell.name for group in groups for case in group]
        if idle := [pattern for pattern in options.only if not matches(pattern, names)]:
            raise InputError(f"no cell is named {idle[0]!r}; the first is {names[0]}, see --list")

        def is_wanted(case: CellCase) -> bool:
            return any(matches(pattern, [case.cell.name]) for pattern in options.only or ["*"])

        part, parts = options.shard
        return [[*filter(is_wanted, group)][part - 1 :: parts] for group in groups]

    def _start(self, resources: contextlib.ExitStack) -> Iterable[Record]:
        # Its threads are daemons, so that Ctrl-C does not wait for a batch.
        pool = resources.enter_context(ThreadPool(len(os.sched_getaffinity(0))))
        return (record for cases in self._groups for record in self._run(cases, pool))

    def _run(self, cases: list[CellCase], pool: ThreadPool) -> Iterator[Record]:
        target, family = cases[0].target, str(cases[0].target.family)
        finish: Callable[[list[CellCase]], Iterable[Record]] = self._launch
        if self.options.compile_only:
            finish = functools.partial(_compile, open_back_end(family))
        yield from (c.record(Status.SKIPPED, reason=c.skip_reason) for c in cases if c.skip_reason)
        waiting = {case.cell.name: case for case in cases if not case.skip_reason}
        batches = Batches(family, bool(target.emulate))

        def build(cells: list[Cell]) -> tuple[list[Record], list[CellCase]]:
            failed, built = [], []
            for cell, result in zip(cells, batches.build(cells), strict=True):
                if isinstance(result, str):
                    failed.append(waiting[cell.name].record(Status.FAILED, reason=result))
                else:
                    built.append(dataclasses.replace(waiting[cell.name], kernel=result))
            return failed, built

        def build_and_finish(cells: list[Cell]) -> list[Record]:
            failed, built = build(cells)
            return [*failed, *finish(built)]

        split = batches.split([case.cell for case in waiting.values()])
        if target.emulate or self.options.compile_only:
            for records in pool.imap_unordered(build_and_finish, split):
                yield from records
        else:  # a device runs one cell at a time, with no compiler beside it
            results = pool.map(build, split)
            yield from (record for failed, _ in results for record in failed)
            yield from finish([case for _, built in results for case in built])

    def _launch(self, cases: list[CellCase]) -> Iterator[Record]:
        with Supervisor() as supervisor:
            yield from supervisor.run_once(CellJob(cases, self.options))


class ConformSession(CellSession):
    OP, COMMAND = CONFORM, COMMANDS[CONFORM]


class TilesSession(CellSession):
    OP, COMMAND = TILE, COMMANDS[TILE]


def cells_of(op: str, sweep: Sweep, all_sizes: bool) -> list[Cell]:
    return loop_cells(sweep) if op == TILE else sweep.cells(all_sizes)


def _targets(options: CellOptions) -> list[Target]:
    if sum(map(bool, (options.device, options.emulate, options.compile_only))) > 1:
        raise InputError("choose one of --device, --emulate and --compile-only")
    if options.compile_only:
        return [Target(recorded_device(EMULATED_AS[family])) for family in options.compile_only]
    if options.emulate:
        return [Target(find_devices("cpu")[0], family) for family in options.emulate]
    devices = [d for each in options.device for d in find_devices(each)] or find_devices(None)
    if not (usable := [Target(device) for device in dict.fromkeys(devices) if device.combinations]):
        raise UnavailableError(
            f"{devices[0].name} has no matrix hardware; use --emulate or --compile-only"
        )
    return usable


def _compile(back_end: BackEnd, cases: list[CellCase]) -> Iterator[Record]:
    for case in cases:
        cell, kernel = case.cell, case.kernel
        assert kernel is not None
        types = [operand.type for operand in cell.operands.values()]
        dtype = "fp16" if "fp16" in types else types[0]  # which takes a later processor
        tile = cell.shape if cell.multiplies else None
        row = inspect_kernel(dataclasses.replace(kernel, dtype=dtype, tile=tile), back_end)
        spills = cell.is_timed and (row["spill_bytes"] or row["private_bytes"])
        yield case.record(
            Status.FAILED if row["reason"] else Status.UNCHECKED,
            reason=row["reason"],
            note="its tiles do not all stay in registers" if spills else None,
        )
