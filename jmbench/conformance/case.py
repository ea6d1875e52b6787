"""A cell on a device, as a session and a supervisor see it."""

import shlex
from dataclasses import dataclass
from typing import Any

from jmbench.conformance.cells import Cell
from jmbench.kernels.catalogue import Kernel, shape_text
from jmbench.kernels.target import Target
from jmbench.record import CONFORM, FAULTS, TILE, Engine, Record, Status
from jmbench.runner.case import JobOf

COMMANDS = {CONFORM: "conform", TILE: "tiles"}


@dataclass(frozen=True)
class CellCase:
    op: str
    cell: Cell
    target: Target
    is_only_compiled: bool
    seed: int
    kernel: Kernel | None = None  # once it is built

    @property
    def id(self) -> str:
        emulated = [f"emulate={self.target.emulate}"] if self.target.emulate else []
        return "/".join([self.op, self.target.device.id, *emulated, self.cell.name])

    @property
    def skip_reason(self) -> str | None:
        return self.cell.skip_reason

    def record(self, status: Status, **outcome: Any) -> Record:
        cell, target = self.cell, self.target
        types = cell.combinations[0].partition(" ")[0].split(",")
        return Record(
            case_id=self.id,
            op=self.op,
            name=cell.name,
            m=cell.shape[0],
            n=cell.shape[1],
            k=cell.shape[2],
            dtype=types[0],
            out_dtype=types[-1],
            epilogue="none",
            device=target.device.name,
            device_id=target.device.id,
            family=target.family,
            kernel=cell.operation,
            engine=Engine.EMULATED if target.emulate else Engine.JOINT_MATRIX,
            tile=shape_text(cell.shape),
            combinations=list(cell.combinations),
            feature=cell.feature,
            status=status,
            reproduce=self._command() if status in FAULTS else None,
            **outcome,
        )

    def _command(self) -> str:
        words = ["jmbench", COMMANDS[self.op]]
        if self.is_only_compiled:
            words += ["--compile-only", str(self.target.family)]
        elif self.target.emulate:
            words += ["--emulate", self.target.emulate]
        else:
            words += ["--device", self.target.device.id]
        words += ["--seed", str(self.seed)] if self.seed else []
        words += ["--all-sizes"] if self.cell.is_inner_size else []
        return shlex.join([*words, "--only", self.cell.name])


class CellJob(JobOf[CellCase]):
    RUNNER = "jmbench.conformance.running:CellRunner"
