"""What was timed in the same rounds as a case, and so met the same drift in speed."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from jmbench.errors import InputError
from jmbench.record import Record, Run
from jmbench.reports.cases import (
    has_real_time,
    is_peer,
    problem_on_device,
    process_times,
)
from jmbench.reports.text import printable, some_of

NO_CONTROL = "none"


@dataclass(frozen=True)
class Controls:
    peer: str | None = None
    beside: dict[int, Record] = field(default_factory=dict)  # by the id of a record: its peer's
    allows_yardstick: bool = True

    def is_control(self, record: Record) -> bool:
        return self.beside.get(id(record)) is record

    def relative_times(self, record: Record) -> list[float]:
        """Each process's time over the peer's in that process; none if the peer was not there."""
        control = self.beside.get(id(record))
        times, peers = process_times(record), process_times(control) if control else []
        if len(times) != len(peers):
            return []
        return [ms / peer_ms for ms, peer_ms in zip(times, peers, strict=True)]


def controls_of(base: Sequence[Run], new: Sequence[Run], prefix: str | None) -> Controls:
    """`prefix` is a peer's kernel name, or the start of one."""
    if not prefix or prefix.lower() == NO_CONTROL:
        return Controls(allows_yardstick=not prefix)
    shared = _timed_peers(base) & _timed_peers(new)
    peer = min((name for name in shared if name.startswith(prefix.lower())), default=None)
    if peer is None:
        advice = f"they share {some_of(sorted(shared), 8)}" if shared else "run both with --peers"
        raise InputError(f"the peer {prefix!r} was not timed on both sides; {printable(advice)}")
    beside: dict[int, Record] = {}
    for run in (*base, *new):
        timed = (each for each in run.results if each.kernel == peer and has_real_time(each))
        controls = {problem_on_device(control): control for control in timed}
        for record in run.results:
            if control := controls.get(problem_on_device(record)):
                beside[id(record)] = control
    return Controls(peer, beside, allows_yardstick=False)


def _timed_peers(runs: Sequence[Run]) -> set[str]:
    records = (record for run in runs for record in run.results if has_real_time(record))
    return {record.kernel for record in records if is_peer(record) and record.kernel}
