"""Compares two outputs of `jmbench inspect --json`: did the compiler make worse code?"""

from dataclasses import asdict, dataclass
from typing import Any

from jmbench.errors import InputError
from jmbench.record import Status
from jmbench.reports.compare.comparison_table import summary, verdict_cell
from jmbench.reports.compare.gate import Gate
from jmbench.reports.junit import TestCase
from jmbench.reports.layout import Sheet, without_empty
from jmbench.results import SCHEMA, PathLike, strict_json

IDENTIFYING = ("family", "kernel", "dtype")
COUNTS = ("matrix_instructions", "registers", "spill_bytes", "private_bytes", "local_bytes")
# Files of the first release have none of these.
LATER_COUNTS = (
    "loop_instructions",
    "loop_matrix_instructions",
    "loop_cycles",
    "instructions",
    "eu_fusion",
)
LOOP_GROWTH = 1.1  # in instructions for each matrix instruction; less than this is ordinary drift
OPCODES_SHOWN = 5

Kernel = dict[str, Any]
Kernels = dict[tuple[str, ...], Kernel]


@dataclass(frozen=True)
class CodeOutcome:
    family: str
    kernel: str
    dtype: str
    verdict: str
    regression: bool
    expected: bool
    changes: str


def is_inspection(document: Any) -> bool:
    return isinstance(document, dict) and "kernels" in document and "results" not in document


def parse_inspection(document: Any, path: PathLike) -> Kernels:
    if not is_inspection(document):
        raise InputError(f"{path} is not from jmbench inspect --json, as the other file is")
    if type(schema := document.get("schema")) is int and schema > SCHEMA:
        raise InputError(f"{path} has schema {schema}, newer than {SCHEMA}; upgrade jmbench")
    if not isinstance(document["kernels"], list):
        raise InputError(f"{path} is damaged: kernels is not a list")
    kernels: Kernels = {}
    for number, kernel in enumerate(document["kernels"], start=1):
        if not isinstance(kernel, dict):
            raise InputError(f"{path} is damaged: kernel {number} is not an object")
        bad = [name for name in (*IDENTIFYING, "status") if not isinstance(kernel.get(name), str)]
        counts = (*COUNTS, *LATER_COUNTS)
        bad += [name for name in counts if not isinstance(kernel.get(name), int | None)]
        opcodes = kernel.get("loop_opcodes") or {}
        if not (isinstance(opcodes, dict) and all(type(n) is int for n in opcodes.values())):
            bad.append("loop_opcodes")
        if bad:
            raise InputError(f"{path} is damaged: kernel {number} has no valid {bad[0]}")
        key = tuple(kernel[name] for name in IDENTIFYING)
        while key in kernels:  # entries that share a name pair in their order
            key = (*key, "again")
        kernels[key] = kernel
    return kernels


def compare_code(base: Kernels, new: Kernels, gate: Gate) -> list[CodeOutcome]:
    outcomes = []
    for key in new | base:
        before, after = base.get(key), new.get(key)
        findings = _findings(before, after)
        changes = _changes(before, after) if before and after else ""
        if findings:
            verdict = findings[0]
        elif before is None:
            verdict = "new"
        else:
            verdict = "changed" if changes or after is None else "same"
        family, kernel, dtype = key[:3]
        regression, expected = gate.judge(findings, [f"{family}/{kernel}/{dtype}", kernel])
        outcomes.append(CodeOutcome(family, kernel, dtype, verdict, regression, expected, changes))
    return outcomes


def code_sheet(outcomes: list[CodeOutcome]) -> Sheet:
    shown = [outcome for outcome in outcomes if outcome.verdict != "same"]
    columns = {name: [getattr(outcome, name) for outcome in shown] for name in IDENTIFYING}
    columns["verdict"] = [verdict_cell(o.verdict, o.regression, o.expected) for o in shown]
    columns["changes"] = [outcome.changes for outcome in shown]
    total = summary((o.verdict for o in outcomes), sum(o.regression for o in outcomes))
    return Sheet("", without_empty(columns), footnotes=[total])


def code_test(outcome: CodeOutcome) -> TestCase:
    tag = "failure" if outcome.regression else "skipped" if outcome.expected else None
    name = f"{outcome.family}/{outcome.kernel}/{outcome.dtype}"
    text = ": ".join(filter(None, (outcome.verdict, outcome.changes)))
    return TestCase("jmbench.code", name, None, tag, outcome.verdict, text)


def code_comparison_json(outcomes: list[CodeOutcome]) -> str:
    regressions = sum(outcome.regression for outcome in outcomes)
    rows = [asdict(outcome) for outcome in outcomes]
    return strict_json({"schema": SCHEMA, "regressions": regressions, "cases": rows}, indent=1)


def _findings(before: Kernel | None, after: Kernel | None) -> list[str]:
    """Worst first. A count that either side could not measure is no evidence."""
    if before is None or before["status"] != Status.PASSED:
        return []
    if after is None or after["status"] == Status.SKIPPED:
        return ["missing"]
    if after["status"] != Status.PASSED:
        return ["broken"]
    known = (name for name in COUNTS if None not in (before.get(name), after.get(name)))
    grew = {name for name in known if after[name] > before[name]}
    # Less unrolling means fewer matrix instructions and no harm; having none is the fault.
    found = {
        "downgraded": before.get("matrix_instructions") and after.get("matrix_instructions") == 0,
        "spills": "spill_bytes" in grew,
        "private": "private_bytes" in grew,
        "unfused": before.get("eu_fusion") and after.get("eu_fusion") is False,
        "loop": 0 < LOOP_GROWTH * _loop_cost(before) < _loop_cost(after),
    }
    return [finding for finding, is_found in found.items() if is_found]


def _loop_cost(kernel: Kernel) -> float:
    """For each matrix instruction, so that unrolling a loop is no growth. 0 if it is not known."""
    products = kernel.get("loop_matrix_instructions")
    return (kernel.get("loop_instructions") or 0) / products if products else 0.0


def _changes(before: Kernel, after: Kernel) -> str:
    later = (name for name in LATER_COUNTS if name in before and name in after)
    names = ("status",) if before["status"] != after["status"] else (*COUNTS, *later)
    changed = (name for name in names if before.get(name) != after.get(name))
    changes = [f"{name} {before.get(name)} -> {after.get(name)}" for name in changed]
    old, new = (kernel.get("loop_opcodes") for kernel in (before, after))
    if old and new and old != new:
        moved = {name: new.get(name, 0) - old.get(name, 0) for name in old | new}
        most = sorted(filter(moved.__getitem__, moved), key=lambda name: -abs(moved[name]))
        listed = (f"{name} {moved[name]:+}" for name in most[:OPCODES_SHOWN])
        changes.append(f"in the loop: {', '.join(listed)}")
    return "; ".join(changes)
