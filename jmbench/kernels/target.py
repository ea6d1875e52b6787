"""Where kernels run, and whether one of them can."""

import re
from dataclasses import dataclass

from jmbench.backends.device import Device
from jmbench.kernels.catalogue import Kernel, shape_text
from jmbench.kernels.families import EMULATED_AS, family_of, recorded_device
from jmbench.problem import Problem
from jmbench.record import Engine

ANY_GPU = "any"


@dataclass(frozen=True)
class Target:
    """A device, which may be standing in for a family that it emulates."""

    device: Device
    emulate: str | None = None

    @property
    def model(self) -> Device:
        """The device whose combinations and limits decide what runs."""
        return recorded_device(EMULATED_AS[self.emulate]) if self.emulate else self.device

    @property
    def family(self) -> str | None:
        return family_of(self.model)

    @property
    def families(self) -> tuple[str, ...]:
        """Those whose kernels run here, best first."""
        plain = (ANY_GPU,) if self.model.kind == "gpu" and not self.device.is_cuda else ()
        return (*filter(None, [self.family]), *self.model.vector_units, *plain)

    @property
    def label(self) -> str:
        return f"emulated {self.emulate}" if self.emulate else self.device.name

    def obstacle(self, kernel: Kernel, dtype: str, weights: str | None = None) -> str | None:
        """Why a kernel cannot run this type here, whatever the shape; None if it can."""
        if kernel.family not in self.families:
            return f"it is for {kernel.family}, and the architecture is {self.model.architecture}"
        if kernel.family == ANY_GPU and self.emulate:
            # It needs no emulation, and so is of interest only where there are no tiles to emulate.
            if any(row.atype == dtype for row in self.model.combinations):
                return f"{self.emulate} has tiles for {dtype}"
        elif kernel.is_emulated != bool(self.emulate):
            return "it needs the real hardware" if self.emulate else "it is for --emulate"
        if kernel.family == "cdna" and not self.emulate:
            return "nothing launches on AMD's GPUs; use --emulate cdna, or jmbench inspect"
        if kernel.dtype != dtype and (kernel.dtype, dtype) != ("fp32", "tf32"):
            return f"it is built for {kernel.dtype}, not {dtype}"
        if not kernel.takes(weights):
            return f"it has no decoder for {weights}" if weights else "it is for --weights"
        if limit := self._architecture_limit(kernel):
            return limit
        if kernel.tile and kernel.engine != Engine.NATIVE:
            rows, tile_type = self.model.combinations, kernel.multiplies_as
            if not any(row.allows(kernel.tile, tile_type) for row in rows):
                return f"the runtime reports no {shape_text(kernel.tile)} tile for {tile_type}"
        return None

    def obstacle_to(self, kernel: Kernel, problem: Problem) -> str | None:
        """The same for all that a problem says about its types."""
        if (kernel.activations or None) != problem.activations:
            if kernel.activations:
                return f"it is for --activations {kernel.activations}"
            return f"it does not quantise A to {problem.activations}"
        return self.obstacle(kernel, problem.dtype, problem.weights)

    def _architecture_limit(self, kernel: Kernel) -> str | None:
        match = re.search(r"sm_(\d+)", self.model.architecture)
        if not match:
            return None
        number, least, most = int(match[1]), kernel.min_architecture, kernel.max_architecture
        if number < least or (most and number > most):
            wanted = f"sm_{least}" if least == most else f"sm_{least} to {most or 'the latest'}"
            return f"it needs {wanted}, and this is sm_{number}"
        return None
