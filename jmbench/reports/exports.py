"""Results in the formats that CI systems and dashboards read."""

import statistics
import uuid
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from jmbench.problem import require_choice
from jmbench.record import Environment, Record, Run, Status
from jmbench.reports.cases import (
    device_of,
    has_real_time,
    is_peer,
    is_usable,
    moment_of,
    process_times,
    shared_cases,
    tags_of,
    terms_of,
    time_ms,
)
from jmbench.reports.frame import csv_text
from jmbench.reports.junit import TestCase, case_name, group_of, junit_xml
from jmbench.reports.text import printable, spreadsheet_text
from jmbench.results import strict_json

US_PER_MS = 1000
JUNIT_OUTCOMES: dict[str, str] = {
    Status.FAILED: "failure",
    Status.CRASHED: "error",
    Status.TIMEOUT: "error",
    Status.SKIPPED: "skipped",
}
TRITON_COLUMNS = (
    *("params", "tflops", "hbm_gbs", "run_uuid", "datetime", "benchmark", "compiler", "tag"),
    *("libigc1_version", "level_zero_version", "gpu_device", "agama_version", "torch_version"),
    *("compiler_version", "benchmarking_method"),
)


def export(runs: Sequence[Run], format_name: str) -> str:
    require_choice("format", format_name, tuple(FORMATS))
    return FORMATS[format_name](runs)


def to_junit(runs: Sequence[Run]) -> str:
    start = {"timestamp": f"{moment_of(runs[0].environment):%Y-%m-%dT%H:%M:%S}"} if runs else {}
    return junit_xml("jmbench", (_test_case(*each) for each in _named(runs)), **start)


def to_gbench(runs: Sequence[Run]) -> str:
    """A repetition is a process: samples within one would make the U test far too sure."""
    repetitions: dict[str, list[tuple[Record, float]]] = {}
    for name, record in _timed(runs):
        found = repetitions.setdefault(name, [])
        found += [(record, each) for each in process_times(record)]
    benchmarks = [
        {
            "name": name,
            "family_index": family,
            "per_family_instance_index": 0,
            "run_name": name,
            "run_type": "iteration",
            "repetitions": len(found),
            "repetition_index": index,
            "threads": 1,
            "iterations": max(1, (record.iterations or 1) // len(process_times(record))),
            "real_time": US_PER_MS * ms,
            "cpu_time": US_PER_MS * ms,
            "time_unit": "us",  # compare.py prints whole numbers
        }
        for family, (name, found) in enumerate(repetitions.items())
        for index, (record, ms) in enumerate(found)
    ]
    context = _gbench_context(runs[0].environment if runs else Environment())
    return strict_json({"context": context, "benchmarks": benchmarks}, indent=1) + "\n"


def to_compute_benchmarks(runs: Sequence[Run]) -> str:
    lines = ["TestCase,Mean,Median,StdDev,Min,Max,Type,Label [unit]"]
    for name, record in _timed(runs):
        ms = time_ms(record) or 0
        samples_ms = list(filter(is_usable, record.samples_ms or [])) or [ms]
        samples = [US_PER_MS * sample for sample in samples_ms]
        mean = statistics.fmean(samples)
        deviation = statistics.fmean((sample / mean - 1) ** 2 for sample in samples) ** 0.5
        # This format has no quoting, so the two characters that would need it are spelled out.
        name = spreadsheet_text(name).replace(",", "%2C").replace('"', "%22")
        clock = "[CPU]" if "cpu" in (record.device_id or "cpu") else "[GPU]"
        middle = f"{mean:.3f},{US_PER_MS * ms:.3f},{deviation:.2%}"
        lines.append(f"{name},{middle},{min(samples):.3f},{max(samples):.3f},{clock},[us]")
    return "\n".join(lines) + "\n"


def to_triton_xpu(runs: Sequence[Run]) -> str:
    rows = (
        _triton_row(run.environment, r) for run in runs for r in run.results if has_real_time(r)
    )
    return csv_text([TRITON_COLUMNS, *([row[name] for name in TRITON_COLUMNS] for row in rows)])


FORMATS: dict[str, Callable[[Sequence[Run]], str]] = {
    "junit": to_junit,
    "gbench": to_gbench,
    "compute-benchmarks": to_compute_benchmarks,
    "triton-xpu": to_triton_xpu,
}


def _timed(runs: Sequence[Run]) -> Iterator[tuple[str, Record]]:
    """A dashboard would show an emulated time as if it were real, so those are left out."""
    return ((name, record) for name, record in _named(runs) if has_real_time(record))


def _named(runs: Sequence[Run]) -> Iterator[tuple[str, Record]]:
    """A name has the host in it only where that tells two results apart."""
    shared = shared_cases(runs)
    for run in runs:
        for record in run.results:
            host = run.environment.host if record.case_id in shared else None
            yield printable(case_name(record, host)), record


def _test_case(name: str, record: Record) -> TestCase:
    tag = JUNIT_OUTCOMES.get(record.status)
    command = f"\nreproduce: {printable(record.reproduce)}" if record.reproduce else ""
    text = (record.reason or record.status) + command if tag else ""
    return TestCase(group_of(record), name, time_ms(record), tag, record.status, text)


def _gbench_context(environment: Environment) -> dict[str, Any]:
    return {
        **{f"tag_{key}": value for key, value in environment.tags.items()},
        "date": moment_of(environment).isoformat(),
        "executable": "jmbench",
        "num_cpus": environment.threads or 1,
        "json_schema_version": 1,
        "jmbench_version": environment.jmbench_version,
        "run_id": environment.run_id,
        "compiler": environment.compiler or "",
    }


def _triton_row(environment: Environment, record: Record) -> dict[str, object]:
    """A dashboard draws one line per benchmark and compiler, so those carry terms and kernel."""
    terms = "-".join(filter(None, terms_of(record).values())).replace("->", "-").replace(" ", "_")
    kernel = record.kernel if is_peer(record) else f"jmbench-{record.kernel}"
    identity = f"jmbench:{environment.run_id}:{environment.time}"
    versions = ("libigc1_version", "level_zero_version", "agama_version")
    return {name: environment.tags.get(name, "") for name in versions} | {
        "params": {"B": record.batch, "M": record.m, "K": record.k, "N": record.n},
        "tflops": record.tflops,
        "hbm_gbs": record.gbps,
        "run_uuid": uuid.uuid5(uuid.NAMESPACE_URL, printable(identity)).hex,
        "datetime": moment_of(environment).strftime("%Y-%m-%d %H:%M:%S"),
        "benchmark": terms,
        "compiler": kernel,
        "tag": environment.tags.get("tag", tags_of(environment)),
        "gpu_device": device_of(record),
        "torch_version": environment.packages.get("torch", ""),
        "compiler_version": environment.compiler,
        "benchmarking_method": "jmbench",
    }
