"""What a table of results cannot say in a cell."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from jmbench.record import FAULTS, ONLY_LISTED, OVER_PEAK, Engine, Record, Run, Status
from jmbench.reports.cases import has_real_time, is_peer, label_of, peer_scores
from jmbench.reports.layout import Footnote
from jmbench.reports.text import counted, some_of

NO_REASON = "no reason was recorded"
ENGINE_WARNINGS = {
    Engine.SIMD: "this ran on the vector unit, not on matrix hardware.",
    Engine.EMULATED: "this ran on software tiles to check its logic, so no speed is shown.",
}


def footnotes_of(runs: Sequence[Run]) -> list[Footnote]:
    """Faults come last, where the end of a log shows them."""
    records = [record for run in runs for record in run.results]
    return [*_legend(records), *_scores(runs), *_remarks(records), *fault_footnotes(records)]


def _legend(records: list[Record]) -> Iterator[Footnote]:
    engines = {record.engine for record in records if record.status != Status.SKIPPED}
    for engine, warning in ENGINE_WARNINGS.items():
        if engine in engines:
            yield Footnote(f"{engine}: {warning}")
    if any(record.noisy and has_real_time(record) for record in records):
        yield Footnote(
            "~ noisy: the samples vary widely, or were disturbed, so take the time as rough."
        )
    if any(record.bound_by == "launch" for record in records):
        yield Footnote("launch: an empty launch takes more than half as long as this case.")
    if any((record.clock, record.round_clock) == ("device", "host") for record in records):
        yield Footnote("vs peer is by the host's clock on both sides, as a peer has no other.")
    if any(record.tuned for record in records):
        yield Footnote("* tuned: the kernel or its blocking came from a tuning file.")


def _scores(runs: Sequence[Run]) -> Iterator[Footnote]:
    scores = [score for score in peer_scores(runs) if score.problems > 1]
    several_devices = len({score.device for score in scores}) > 1
    for score in scores:
        place = f" on {score.device}" if several_devices else ""
        yield Footnote(
            f"Our best {score.engine} kernel has {score.ratio:.2f}x the speed of {score.peer}"
            f"{place} (geometric mean of {counted(score.problems, 'problem')}; "
            f"lowest {score.lowest:.2f}x)."
        )


def _remarks(records: list[Record]) -> Iterator[Footnote]:
    """A remark that many cases share is made once."""
    cases: dict[tuple[str, str], list[Record]] = defaultdict(list)
    for record in records:
        if record.note:
            cases["Note on", record.note].append(record)
        if (record.peak_fraction or 0) > 1:  # the first release kept such a share
            cases["Note on", OVER_PEAK].append(record)
        if record.status == Status.SKIPPED and record.reason != ONLY_LISTED:
            cases["Skipped", record.reason or NO_REASON].append(record)
        if record.engine == Engine.EMULATED:
            continue  # the rest are about a time, and it shows none
        if record.clock == "host" and not is_peer(record):
            cases["Note on", "timed by the host's clock, as the device's failed"].append(record)
        if record.disturbed_by:
            cases["Disturbed", f"{record.disturbed_by} kept a thread off its core"].append(record)
        if record.throttling:
            cases["Throttled", record.throttling].append(record)
    for (kind, remark), sharing in cases.items():
        kernels = {record.kernel for record in sharing}
        if len(sharing) > 1 and len(kernels) == 1 and None not in kernels:
            who = f"{sharing[0].kernel} ({counted(len(sharing), 'case')})"
        else:
            who = some_of([label_of(record) for record in sharing])
        yield Footnote(f"{kind} {who}: {remark}")


def fault_footnotes(records: list[Record]) -> list[Footnote]:
    return [status_footnote(record) for record in records if record.status in FAULTS]


def status_footnote(record: Record) -> Footnote:
    text = f"{record.status.upper()} {label_of(record)}: {record.reason or NO_REASON}"
    return Footnote(text, record.reproduce if record.status in FAULTS else None)
