"""`--against`: runs each job here and in another jmbench, which take turns round by round.

Each side has its own parent and workers, and so its own runtime. This side leads. The messages:

    other: hello PROTOCOL           this: options {...}
    other: ready ENVIRONMENT        this: job [KEY, ...]
    other: waiting WANTS_MORE       this: round IS_THERE_ONE     (as often as it takes)
    other: done [RECORD, ...]       this: job ...

At any point the other may say `error TEXT` instead, and end.
"""

import dataclasses
from collections.abc import Iterable, Iterator
from typing import Any

from jmbench.errors import InputError, JmbenchError
from jmbench.record import Engine, Environment, Record
from jmbench.results import flat_fields
from jmbench.runner.case import Job
from jmbench.runner.environment import describe_environment
from jmbench.runner.link import Leader, OtherJmbench
from jmbench.runner.measuring.supervisor import Supervisor
from jmbench.runner.options import Options
from jmbench.runner.planning.sweep import list_jobs

PROCESSES = 8  # on each side, unless --repeat asks for another number


def open_supervisor(options: Options, environment: Environment) -> tuple[Supervisor, Environment]:
    """What runs the jobs, and the environment with the other side's in it, if there is one."""
    if not options.against:
        return Supervisor(), environment
    other = OtherJmbench(options.against, options.timeout)
    try:
        other.send("options", options.keywords)
        _, base = other.receive()
        if environment.base and environment.base.get("compiler") != base["compiler"]:
            raise InputError("cannot resume: the compiler of the --against command has changed")
    except BaseException:
        other.close()
        raise
    return Leading(other), dataclasses.replace(environment, base=base)


class Leading(Supervisor):
    def __init__(self, other: OtherJmbench) -> None:
        super().__init__()
        self._other = other
        self._answer: tuple[str, Any] | None = None  # the other's last, while it stands still

    def __exit__(self, *details: object) -> None:
        self._other.close()
        super().__exit__(*details)

    def run(self, job: Job) -> Iterator[Record]:
        self._other.send("job", _keys(job))
        self._answer = None
        ours = list(super().run(_in_turns(job)))
        while self._await_other()[0] != "done":  # it has more to time than this side had
            self.hand_over(wants_more=False)
        return _with_bases(ours, self._await_other()[1])

    def hand_over(self, wants_more: bool) -> bool:
        kind, other_wants_more = self._await_other()
        if kind == "done":
            return False
        is_round = bool(wants_more or other_wants_more)
        self._other.send("round", is_round)
        self._answer = None
        if is_round:
            self._await_other()
        return is_round

    def _await_other(self) -> tuple[str, Any]:
        self._answer = self._answer or self._other.receive()
        return self._answer


class Following(Supervisor):
    def __init__(self, leader: Leader) -> None:
        super().__init__()
        self._leader = leader

    def hand_over(self, wants_more: bool) -> bool:
        self._leader.send("waiting", wants_more)
        return bool(self._leader.receive())


def follow(leader: Leader) -> None:
    """Is the other side, until the leader hangs up."""
    try:
        options = Options.from_keywords(leader.receive())
        jobs = list_jobs(options)
        by_key = {key: job for job in reversed(jobs) for key in _keys(job)}
        devices = (case.target.device for job in jobs for case in job.cases)
        leader.send("ready", flat_fields(describe_environment(options, devices, "")))
        with Following(leader) as supervisor:
            while True:
                job = next((by_key[key] for key in leader.receive() if key in by_key), None)
                records = supervisor.run(_in_turns(job)) if job else ()
                leader.send("done", [flat_fields(record) for record in records])
    except JmbenchError as error:
        leader.send("error", str(error))


def _in_turns(job: Job) -> Job:
    """No ceilings: their probes would meet the other side's start-up, and a ratio needs none."""
    repeat = job.options.repeat
    if repeat == 1 and not job.options.check_only:
        repeat = PROCESSES
    options = dataclasses.replace(job.options, repeat=repeat, no_peak=True)
    return dataclasses.replace(job, options=options)


def _keys(job: Job) -> list[str]:
    """Ever looser names for a job: the other side may choose another kernel, or another device."""
    work = [(f"{case.problem.key} {case.problem.name} {case.cache}", case) for case in job.cases]
    on_device = [f"{key} {case.target.device.id}" for key, case in work]
    return [*(case.id for case in job.cases), *on_device, *(key for key, _ in work)]


def _with_bases(ours: Iterable[Record], theirs: list[dict[str, Any]]) -> Iterator[Record]:
    """A case's base has its id, or else is a kernel left over on the same problem."""
    spare = {fields["case_id"]: fields for fields in theirs}
    for record, base in [(record, spare.pop(record.case_id, None)) for record in ours]:
        like = (id_ for id_, fields in spare.items() if _stands_in_for(fields, record))
        yield dataclasses.replace(record, base=base or spare.pop(next(like, None), None))


def _stands_in_for(fields: dict[str, Any], record: Record) -> bool:
    is_same_problem = fields["case_id"].split("/")[0] == record.case_id.split("/")[0]
    has_peer = Engine.PEER in (fields["engine"], record.engine)
    return is_same_problem and (fields["kernel"] == record.kernel or not has_peer)
