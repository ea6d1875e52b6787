"""A peer as a yardstick. It was timed in the same rounds, so it shares the machine's moods."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from jmbench.errors import InputError
from jmbench.record import Record, Run
from jmbench.reports.cases import contest_of, process_times, speed_counts
from jmbench.reports.text import printable, some_of


@dataclass(frozen=True)
class Controls:
    peer: str | None = None
    beside: dict[int, Record] = field(default_factory=dict)  # by the id of a record: its peer's

    def is_control(self, record: Record) -> bool:
        return self.beside.get(id(record)) is record

    def relative_times(self, record: Record) -> list[float]:
        """Each process's time over the peer's in that process; none if the peer was not there."""
        times = process_times(record)
        control = self.beside.get(id(record))
        yardsticks = process_times(control) if control else []
        if len(yardsticks) != len(times):
            return []
        return [ms / yardstick for ms, yardstick in zip(times, yardsticks, strict=True)]


def controls_of(base: Sequence[Run], new: Sequence[Run], prefix: str) -> Controls:
    """`prefix` is a peer's kernel name, or the start of one."""
    shared = _timed_peers(base) & _timed_peers(new)
    peer = min((name for name in shared if name.startswith(prefix.lower())), default=None)
    if peer is None:
        advice = f"they share {some_of(sorted(shared), 8)}" if shared else "run both with --peers"
        raise InputError(f"the peer {prefix!r} was not timed on both sides; {printable(advice)}")
    beside: dict[int, Record] = {}
    for run in (*base, *new):
        found = {contest_of(r): r for r in run.results if r.kernel == peer and speed_counts(r)}
        beside |= {id(r): found[contest_of(r)] for r in run.results if contest_of(r) in found}
    return Controls(peer, beside)


def _timed_peers(runs: Sequence[Run]) -> set[str]:
    records = (record for run in runs for record in run.results if speed_counts(record))
    return {record.kernel for record in records if record.engine == "peer" and record.kernel}
