"""A model's operations: where the time of a pass goes, and what it adds up to."""

import dataclasses
import math
from collections import defaultdict
from collections.abc import Iterable, Sequence

from jmbench.problem import shape_of
from jmbench.problem_files.model.decoder import OUTPUT
from jmbench.record import FAULTS, Record, Run
from jmbench.reports.cases import device_of, has_real_time, is_peer, peer_ratios, status_of, time_ms
from jmbench.reports.footnotes import footnotes_of
from jmbench.reports.layout import Footnote, Sheet, without_empty
from jmbench.reports.text import counted, figure, some_of

NUMERIC = ("count", "ms", "share", "TFLOP/s", "GB/s", "peer's ms", "vs peer")
OPTIONAL = ("kernel", "peer's ms", "peer", "type", "shape")
ONLY_MATRICES = (
    "These are the matrix operations only, each timed alone by its fastest kernel. Norms, rotary "
    "embeddings, routing, sampling and the gaps between launches are left out, so a real model "
    "is slower. ms is for all of an operation's count."
)


def without_models(runs: Sequence[Run]) -> list[Run]:
    return [Run(run.environment, [r for r in run.results if not r.count]) for run in runs]


def model_sheets(runs: Sequence[Run]) -> list[Sheet]:
    """One for each pass: a number of tokens on a device."""
    runs = [Run(run.environment, [r for r in run.results if r.count]) for run in runs]
    sheets = []
    for run in runs:
        ratios = {
            r.case_id: x.value for r, x in zip(run.results, peer_ratios(run), strict=True) if x
        }
        passes: dict[object, dict[object, list[Record]]] = defaultdict(lambda: defaultdict(list))
        for record in run.results:
            passes[record.device_id, record.cache, record.tokens][record.problem_id].append(record)
        is_shard = "shard" in run.environment.options
        sheets += [_sheet(list(each.values()), ratios, is_shard) for each in passes.values()]
    if sheets:
        notes = [*sheets[-1].footnotes, Footnote(ONLY_MATRICES), *footnotes_of(runs)]
        sheets[-1] = dataclasses.replace(sheets[-1], footnotes=notes)
    return sheets


def _sheet(operations: list[list[Record]], ratios: dict[str, float], is_shard: bool) -> Sheet:
    ours = [_fastest(r for r in cases if not is_peer(r)) or cases[0] for cases in operations]
    peers = [_fastest(filter(is_peer, cases)) for cases in operations]
    total = sum(map(_ms, ours))
    columns = {
        "operation": [r.name or "" for r in ours],
        "shape": [shape_of(r) for r in ours],
        "type": [r.weights or r.dtype for r in ours],
        "count": [str(r.count) for r in ours],
        "kernel": [r.kernel or "" for r in ours],
        "engine": [r.engine or "" for r in ours],
        "ms": [("~" if r.noisy else "") + figure(_ms(r)) if _ms(r) else "" for r in ours],
        "share": [f"{_ms(r) / total:.0%}" if _ms(r) else "" for r in ours],
        "TFLOP/s": [figure(r.tflops, 3) if _ms(r) else "" for r in ours],
        "GB/s": [figure(r.gbps, 3) if _ms(r) else "" for r in ours],
        "peer": [r.kernel or "" if _ms(r) and r else "" for r in peers],
        "peer's ms": [figure(_ms(r)) if _ms(r) else "" for r in peers],
        "vs peer": [f"{ratios[r.case_id]:.2f}x" if r.case_id in ratios else "" for r in ours],
        "status": [status_of(r) for r in ours],
    }
    if set(columns["status"]) == {"passed"}:
        del columns["status"]
    first = ours[0]
    phase = (
        f"{'decode' if first.tokens == 1 else 'prefill'} of {counted(first.tokens or 0, 'token')}"
    )
    heading = f"{phase.capitalize()}, {device_of(first)}, {first.cache} cache"
    totals = [Footnote(_total(phase, ours, peers, is_shard))] if total else []
    return Sheet(heading, without_empty(columns), NUMERIC, totals, OPTIONAL)


def _total(phase: str, ours: list[Record], peers: list[Record | None], is_shard: bool) -> str:
    if is_shard:
        return f"No total for {phase}: a shard has only some of the operations."
    if ours[-1].name != OUTPUT:
        return f"No total for {phase}: the run stopped before its last operation; see --resume."
    total = sum(map(_ms, ours))
    if missing := [record.name or "" for record in ours if not _ms(record)]:
        return f"No total for {phase}: {figure(total)} ms leaves out {some_of(missing)}."
    rate = figure((ours[0].tokens or 0) / total * 1e3, 3)
    text = f"Total for {phase}: {figure(total)} ms, or at most {rate} tokens/s."
    if all(map(_ms, peers)):
        text += f" With the fastest peer for each operation: {figure(sum(map(_ms, peers)))} ms."
    return text


def _ms(record: Record | None) -> float:
    """Of all its calls in a pass; 0 if it has no time."""
    if record is None or not has_real_time(record):
        return 0
    return (time_ms(record) or 0) * (record.count or 0)


def _fastest(records: Iterable[Record]) -> Record | None:
    """If none has a time, a fault is shown before any other."""
    return min(records, key=lambda r: (_ms(r) or math.inf, r.status not in FAULTS), default=None)
