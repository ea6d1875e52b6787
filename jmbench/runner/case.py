"""A case is one kernel or peer on one problem. A job is the cases that are timed together."""

import dataclasses
import shlex
from dataclasses import dataclass
from typing import Any, ClassVar, Generic, Protocol, TypeVar

from jmbench.contender import Contender
from jmbench.kernels.catalogue import Kernel, shape_text
from jmbench.kernels.contender import KernelContender
from jmbench.kernels.planning import Choice, plan
from jmbench.kernels.target import Target
from jmbench.peers import all_peers, open_peer
from jmbench.problem import DEFAULT_OP, Problem
from jmbench.record import Engine, Record, Status
from jmbench.runner import parsing
from jmbench.runner.options import Options


class AnyCase(Protocol):
    """All that a session and a supervisor need to know of a case."""

    @property
    def id(self) -> str: ...
    @property
    def target(self) -> Target: ...
    @property
    def skip_reason(self) -> str | None: ...

    def record(self, status: Status, **outcome: Any) -> Record: ...


SomeCase = TypeVar("SomeCase", bound=AnyCase)


@dataclass(frozen=True)
class JobOf(Generic[SomeCase]):
    # The class that runs it in a worker, by its name, so that only a worker imports it.
    RUNNER: ClassVar[str]

    cases: list[SomeCase]
    options: Options
    lost_probes: frozenset[str] = frozenset()  # those that have crashed or hung in this run


@dataclass(frozen=True)
class Case:
    problem: Problem
    target: Target
    choice: Choice | None = None
    peer: str | None = None  # a key of all_peers()
    cache: str = "hot"
    usm: str = "device"
    skip_reason: str | None = None
    occurrence: int = 1  # tells apart cases that are otherwise the same

    @property
    def kernel_name(self) -> str | None:
        if self.peer:
            return all_peers()[self.peer].name
        return self.choice.kernel.name if self.choice else None

    @property
    def engine(self) -> str | None:
        if self.choice:
            return self.choice.kernel.engine
        return Engine.PEER if self.peer else None

    @property
    def id(self) -> str:
        parts = [self.problem.key, self.target.device.id, self.kernel_name or "none"]
        if self.target.emulate and not self.peer:
            parts.append(f"emulate={self.target.emulate}")
        if fixed := self.choice and self.choice.spell(self.choice.fixed):
            parts.append(fixed.replace(" ", "+"))
        parts += [term for term in (self.cache, self.usm) if term not in ("hot", "device")]
        if self.problem.name:
            parts.append(self.problem.name)
        if self.problem.tokens:
            parts.append(f"tokens={self.problem.tokens}")
        if self.occurrence > 1:
            parts.append(f"#{self.occurrence}")
        return "/".join(parts)

    def rehearse(self) -> None:
        """Runs the kernel's host code alone, so that a hang in it is not taken for compilation."""
        if self.choice:
            plan(self.choice, self.problem, self.target)

    def open(self) -> Contender:
        if self.peer:
            return open_peer(all_peers()[self.peer], self.problem, self.target.device)
        assert self.choice is not None
        return KernelContender(self.choice, self.problem, self.target, self.usm)

    def record(self, status: Status, **outcome: Any) -> Record:
        device = self.target.device
        kernel = self.choice.kernel if self.choice else None
        return Record(
            case_id=self.id,
            **dataclasses.asdict(self.problem),
            device=device.name,
            device_id=device.id,
            family=kernel.family if kernel else None,
            kernel=self.kernel_name,
            engine=self.engine,
            tile=shape_text(kernel.tile) if kernel else None,
            tuned=bool(self.choice and self.choice.tuned),
            cache=self.cache,
            usm=self.usm if kernel and not device.is_cuda else None,
            status=status,
            **outcome,
        )

    def command(self, seed: int, blocking: str | None = None) -> str:
        """Runs this case again."""
        problem = self.problem
        kernel = users_file = knobs = None
        if choice := self.choice:
            users_file = choice.kernel.recipe.users_file if choice.kernel.recipe else None
            kernel = None if users_file else choice.kernel.name
            knobs = choice.spell(settable(choice.kernel, blocking) or choice.fixed)
        batch, _, shape = problem.shape.rpartition("*")
        # Each option, its value, and the value that goes without saying.
        options: list[tuple[str, object, object]] = [
            ("op", problem.op, DEFAULT_OP),
            ("shape", shape, None),
            ("batch", batch, ""),
            ("broadcast", problem.broadcast, "none"),
            ("dtype", problem.dtype, None),
            ("weights", problem.weights, None),
            ("activations", problem.activations, None),
            ("kv-heads", problem.kv_heads, None),
            ("window", problem.window, None),
            ("scale", problem.scale, None),
            ("experts", problem.experts, None),
            ("top-k", problem.top_k, None),
            ("out-dtype", problem.out_dtype, "fp32"),
            ("layout", problem.layout, "nn"),
            ("epilogue", problem.epilogue, None),
            ("device", self.target.device.id, None),
            ("emulate", self.target.emulate, None),
            ("kernel-file", users_file, None),
            ("kernel", kernel, None),
            ("blocking", knobs, None),
            ("cache", self.cache, "hot"),
            ("usm", self.usm, "device"),
            ("seed", seed, 0),
        ]
        words = ["jmbench"]
        for name, value, usual in options:
            if value != usual:
                words += [f"--{name}", str(value)]
        mask = "--causal-end" if problem.causal_end else "--causal"
        flags = {"--bias": problem.bias, mask: problem.causal, "--peers": self.peer}
        return shlex.join(words + [flag for flag, is_set in flags.items() if is_set])


def settable(kernel: Kernel, blocking: str | None) -> dict[str, int]:
    """The part of a record's blocking that the kernel has knobs for."""
    (given,) = parsing.blockings(blocking)
    return {name: value for name, value in given.items() if name in kernel.knobs}


class Job(JobOf[Case]):
    RUNNER = "jmbench.runner.measuring.job_runner:JobRunner"
