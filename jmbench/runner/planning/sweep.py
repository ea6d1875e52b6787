"""Lists a run's cases, and finds before anything is allocated which of them cannot run."""

import collections
import dataclasses
import itertools
from collections.abc import Sequence
from pathlib import Path

from jmbench.backends.device import Tile
from jmbench.backends.discovery import find_devices
from jmbench.errors import InputError, UnavailableError, UnsupportedError
from jmbench.kernels.building import build
from jmbench.kernels.custom import (
    choose_from_file,
    problem_defaults,
    target_for_file,
    with_sub_group_block,
)
from jmbench.kernels.deferred import require_kernels
from jmbench.kernels.planning import Choice, sizing
from jmbench.kernels.selection import choose
from jmbench.kernels.target import Target
from jmbench.kernels.tuning import Tuning
from jmbench.peers import Peer, all_peers
from jmbench.problem import Problem, RefusedProblem, require_choice
from jmbench.record import Engine
from jmbench.runner import parsing
from jmbench.runner.case import Case, Job
from jmbench.runner.options import Options
from jmbench.runner.planning import memory
from jmbench.runner.planning.problems import list_problems
from jmbench.workloads import workload_of


def list_jobs(options: Options) -> list[Job]:
    """This shard's jobs. Raises if no case of the whole sweep can run."""
    build.cache_clear()  # a file may have been edited since this process last ran it
    problems = list_problems(options)  # before any compile, so that bad input is told at once
    sweep = _Sweep(options)
    targets = find_targets(options)
    if defaults := file_defaults(options, targets):
        problems = list_problems(options, defaults)
    caches = options.cache or ["hot"]
    evicted = [] if options.cache else [t for t in targets if _model_overflows(problems, t)]
    parsing.require_within_limit(
        len(problems) * len(targets) * len(caches) * len(options.blocking) * len(sweep.usms)
    )
    groups, total = [], 0
    for target, problem, cache in itertools.product(targets, problems, caches):
        groups.append(sweep.cases(problem, target, "cold" if target in evicted else cache))
        total += len(groups[-1])
        parsing.require_within_limit(total)

    ours = [case for group in groups for case in group if not case.peer]
    if not options.list and all(case.skip_reason for case in ours):
        raise sweep.blocking_error or UnavailableError(ours[0].skip_reason)
    part, parts = options.shard
    groups = groups[part - 1 :: parts]
    if options.interleave and groups:
        groups = [memory.fit([case for group in groups for case in group])]
    return [Job(group, options) for group in groups]


def _model_overflows(problems: Sequence[Problem | RefusedProblem], target: Target) -> bool:
    """Whether these are a model's operations, and one pass over them is too much for the cache."""
    passes: collections.Counter[int] = collections.Counter()
    for problem in problems:
        if isinstance(problem, Problem) and problem.count and problem.tokens:
            sizes = workload_of(problem).operand_bytes(problem)
            passes[problem.tokens] += problem.count * (sizes["b"] + sizes.get("v", 0))
    return max(passes.values(), default=0) > target.device.cache_bytes


def file_defaults(options: Options, targets: Sequence[Target]) -> dict[str, str | None]:
    return problem_defaults(Path(options.kernel_file), targets) if options.kernel_file else {}


def find_targets(options: Options) -> list[Target]:
    targets = _asked_targets(options)
    if options.kernel_file:
        targets = [target_for_file(Path(options.kernel_file), target) for target in targets]
    for target in targets:
        # On hardware, a user's kernel needs ours too, for they measure the peak.
        if options.kernel or not (options.kernel_file and target.emulate):
            require_kernels(target.family, bool(target.emulate))
    return targets


def _asked_targets(options: Options) -> list[Target]:
    families = options.emulate
    if families and options.require_matrix:
        raise UnavailableError(
            "--require-matrix is not met by --emulate, which uses no such hardware"
        )
    selectors: Sequence[str | None] = options.device or ["cpu" if families else None]
    devices = list(dict.fromkeys(each for selector in selectors for each in find_devices(selector)))
    if families:
        if not (cpus := [device for device in devices if device.kind == "cpu"]):
            raise UnavailableError(f"--emulate runs on the CPU, not on {devices[0].id}")
        return [Target(cpus[0], family) for family in families]
    if options.require_matrix:
        lacking = [device for device in devices if not device.combinations]
        if lacking == devices or (lacking and list(selectors) != ["all"]):
            raise UnavailableError(
                f"--require-matrix: {lacking[0].name} reports no matrix hardware; "
                "if it has some, the SYCL runtime may be older than the device"
            )
        devices = [device for device in devices if device.combinations]
    return [Target(device) for device in devices]


def _wanted_peers(options: Options) -> dict[str, Peer]:
    if not options.peer:
        return all_peers() if options.peers else {}
    known = sorted({peer.name for peer in all_peers().values()})
    for name in options.peer:
        require_choice(Engine.PEER, name, known)
    return {key: peer for key, peer in all_peers().items() if peer.name in options.peer}


class _Sweep:
    def __init__(self, options: Options) -> None:
        self._options = options
        self._tuning = None if options.no_tuned else Tuning()
        self._wanted_peers = _wanted_peers(options)
        self._seen: collections.Counter[str] = collections.Counter()
        self.usms = options.usm or ["device"]
        self.blocking_error: InputError | None = None

    def cases(self, listed: Problem | RefusedProblem, target: Target, cache: str) -> list[Case]:
        problem = listed.problem if isinstance(listed, RefusedProblem) else listed
        blank = Case(problem, target, cache=cache)
        try:
            if isinstance(listed, RefusedProblem):
                raise UnsupportedError(listed.reason)
            memory.require_room_for_operands(problem, target.device)
            cases = memory.fit(self._ours(blank) + self._peers(blank))
        except UnsupportedError as error:
            cases = [dataclasses.replace(blank, skip_reason=str(error))]
        return [self._numbered(case) for case in cases]

    def _ours(self, blank: Case) -> list[Case]:
        cases = []
        for blocking in self._options.blocking:
            for choice in self._choices(blank, blocking.sub_group_block):
                choice = dataclasses.replace(choice, fixed=blocking.knobs)
                reason = self._refusal(choice, blank)
                cases += [
                    dataclasses.replace(blank, choice=choice, usm=usm, skip_reason=reason)
                    for usm in self.usms
                ]
        return cases

    def _choices(self, blank: Case, sub_group_block: Tile | None) -> list[Choice]:
        problem, target = blank.problem, blank.target
        patterns, users_file = self._options.kernel, self._options.kernel_file
        choices = choose_from_file(Path(users_file), problem, target) if users_file else []
        if patterns or not users_file:
            choices += choose(problem, target, patterns, self._tuning)
        if self._options.require_matrix and not (patterns or users_file):
            choices = [
                choice for choice in choices if choice.kernel.engine != Engine.SIMD
            ] or choices
        if sub_group_block:
            return [with_sub_group_block(choice, sub_group_block) for choice in choices]
        return choices

    def _refusal(self, choice: Choice, blank: Case) -> str | None:
        kernel = choice.kernel
        if (
            self._options.require_matrix
            and not self._options.kernel
            and kernel.engine == Engine.SIMD
        ):
            return f"--require-matrix: the matrix unit has no kernel for {blank.problem.dtype}"
        if kernel.is_plain and blank.problem.epilogue != "none" and not self._options.epilogue:
            return f"{kernel.name}: a plain function has no epilogue unless --epilogue says so"
        if unknown := sorted(choice.fixed.keys() - kernel.knobs.keys()):
            knobs = [*(["sg"] if kernel.can_be_resized else []), *kernel.knobs]
            advice = f"choose from {', '.join(knobs)}" if knobs else "it has no knobs"
            reason = f"{kernel.name} has no {unknown[0]}; {advice}"
        elif refusal := sizing(choice, blank.problem, blank.target).refusal:
            reason = f"{kernel.name}: {refusal}"
        else:
            return None
        if choice.fixed:
            self.blocking_error = self.blocking_error or InputError(f"--blocking: {reason}")
        return reason

    def _peers(self, blank: Case) -> list[Case]:
        return [
            dataclasses.replace(
                blank,
                peer=key,
                skip_reason=None if peer.is_installed() else f"not installed: {peer.how_to_get}",
            )
            for key, peer in self._wanted_peers.items()
            if blank.problem.op in peer.ops and peer.runs_on(blank.target.device)
        ]

    def _numbered(self, case: Case) -> Case:
        self._seen[case.id] += 1
        return dataclasses.replace(case, occurrence=self._seen[case.id])
