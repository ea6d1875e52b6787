"""What the charts of the HTML page show. templates/charts.html draws them."""

import itertools
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from statistics import geometric_mean
from typing import NamedTuple

from jmbench.problem import shape_of
from jmbench.record import Engine, Record, Run
from jmbench.reports.cases import (
    bound_by_memory,
    device_of,
    has_real_time,
    is_peer,
    is_usable,
    label_of,
    moment_of,
    peer_ratios,
    terms_of,
    time_ms,
)
from jmbench.reports.html.axes import Axis, log_axis, time_axis, zero_axis
from jmbench.reports.text import counted, figure

COLOURS = (
    "var(--blue)",
    "#e0701a",
    "#129b73",
    "#c45fa0",
    "#8368d6",
    "#b39500",
    "#27aec9",
    "#8a7a6b",
)
GOLDEN_ANGLE = 137  # in degrees; any number of hues that are this far apart stay distinct
SERIES_PER_CHART, SHAPES_PER_CHART = 8, 6
GIGA_PER_TERA = 1000
RIDGE_MARGIN = 4  # a roofline shows this factor of intensity on each side of a ridge
ROOF_HEADROOM = 1.3  # for its label


class Point(NamedTuple):
    x: float
    y: float
    low: float
    high: float
    label: str


class Series(NamedTuple):
    name: str
    is_peer: bool
    points: list[Point]


@dataclass(frozen=True)
class Plot:
    title: str
    subtitle: str
    x: Axis
    y: Axis
    series: list[Series]
    joined: bool = True
    roofs: Sequence[Point] = ()  # the ridge of each, labelled


class Bar(NamedTuple):
    name: str
    is_peer: bool
    value: float
    low: float
    high: float
    label: str


@dataclass(frozen=True)
class Bars:
    title: str
    subtitle: str
    x: Axis
    groups: dict[str, list[Bar]]  # by their heading, which may be empty
    mark: float | None = None


def speed_charts(runs: Sequence[Run]) -> Iterator[Plot | Bars]:
    """Squares as speed against size, and every other shape as bars."""
    for (device, terms), records in _by_terms(_latest(runs)).items():
        squares = [r for r in records if r.m == r.n == r.k and r.batch == 1]
        if len({record.m for record in squares}) > 1:
            points = [(record, _speed_point(record.m, record)) for record in squares]
            x = log_axis("M = N = K", [point.x for _, point in points], base=2)
            y = zero_axis("TFLOP/s", [point.high for _, point in points])
            yield from (Plot(device, terms, x, y, series) for series in _series(points))
            drawn = set(map(id, squares))
            records = [record for record in records if id(record) not in drawn]
        by_memory = bound_by_memory(record for record in records if is_usable(record.gbps))
        for unit in ("TFLOP/s", "GB/s"):
            own = [r for r in records if (r.problem_id in by_memory) == (unit == "GB/s")]
            yield from _speed_bars(device, terms, own, unit)


def colours_of(runs: Sequence[Run]) -> dict[str, str]:
    """By kernel, for all the charts of a page."""
    records = (record for run in runs for record in run.results if _has_speed(record))
    names = [name for _, name in sorted({(is_peer(r), _kernel_name(r)) for r in records})]
    more = (f"hsl({turn * GOLDEN_ANGLE % 360} 55% 50%)" for turn in itertools.count(1))
    return dict(zip(names, itertools.chain(COLOURS, more), strict=False))


def peer_charts(runs: Sequence[Run]) -> Iterator[Bars]:
    latest = {
        (record.case_id, record.device): (record, ratio.value if ratio else None)
        for run in runs
        for record, ratio in zip(run.results, peer_ratios(run), strict=True)
    }
    ratios = {id(record): ratio for record, ratio in latest.values() if ratio}
    rated = (record for record, ratio in latest.values() if ratio)
    for (device, terms), records in _by_terms(rated).items():
        bars = []
        for name, own in _by_kernel(records).items():
            values = [ratios[id(record)] for record in own]
            mean = geometric_mean(values)
            label = f"{mean:.2f}x" + (f" ({len(values)})" if len(values) > 1 else "")
            bars.append(Bar(name, is_peer(own[0]), mean, min(values), max(values), label))
        x = zero_axis("speed over the fastest peer's", [bar.high for bar in bars], "x")
        problems = counted(len({record.problem_id for record in records}), "problem")
        yield Bars(device, f"{terms}; {problems}", x, {"": _longest_first(bars)}, mark=1)


def roofline_charts(runs: Sequence[Run]) -> Iterator[Plot]:
    by_device: dict[str, list[Record]] = defaultdict(list)
    for record in _latest(runs):
        if all(map(is_usable, (record.gbps, record.peak_tflops, record.peak_gbps))):
            by_device[device_of(record)].append(record)
    for device, records in by_device.items():
        points = [(r, _speed_point(_intensity(r.tflops, r.gbps), r)) for r in records]
        ridges = _ridges(records)
        xs, ys = [point.x for _, point in points], [point.y for _, point in points]
        for ridge in ridges:
            xs += [ridge.x / RIDGE_MARGIN, ridge.x * RIDGE_MARGIN]
        x = log_axis("FLOP per byte", xs, base=10)
        for ridge in ridges:
            ys += [ridge.y * (x.low / ridge.x), ridge.y * ROOF_HEADROOM]
        y = log_axis("TFLOP/s", ys, base=10)
        for series in _series(points):
            yield Plot(device, "", x, y, series, joined=False, roofs=ridges)


def _ridges(records: list[Record]) -> list[Point]:
    """For each type, where the highest of its roofs turns from bandwidth to compute."""
    ridges: dict[str, Point] = {}
    for record in records:
        peak, bandwidth = record.peak_tflops or 0, record.peak_gbps
        if record.dtype not in ridges or peak > ridges[record.dtype].y:
            label = f"{record.dtype}: {figure(peak, 3)} TFLOP/s, {figure(bandwidth, 3)} GB/s"
            ridges[record.dtype] = Point(_intensity(peak, bandwidth), peak, peak, peak, label)
    return list(ridges.values())


def _intensity(tflops: float | None, gbps: float | None) -> float:
    """FLOP per byte."""
    assert tflops and gbps
    return tflops * GIGA_PER_TERA / gbps


def history_charts(runs: Sequence[Run]) -> Iterator[Plot]:
    """One chart for each problem and host with several runs; those that moved most first.

    Hosts that ran a problem only once, as those of a CI pool may, share a chart that says so.
    """
    by_host: dict[tuple[object, str | None], list[tuple[Record, Point]]] = defaultdict(list)
    for run in runs:
        stamp = moment_of(run.environment).timestamp()
        for record in filter(_has_speed, run.results):
            point = _speed_point(stamp, record)
            label = f"{point.label}, {run.environment.time} {run.environment.compiler or ''}"
            by_host[(record.device, record.problem_id), run.environment.host].append(
                (record, point._replace(label=label))
            )
    histories: dict[tuple[object, str | None], list[tuple[Record, Point]]] = defaultdict(list)
    for (problem, host), points in by_host.items():
        histories[problem, host if _widest_swing(points) else "mixed hosts"] += points
    repeated = ((host, points) for (_, host), points in histories.items() if _widest_swing(points))
    for host, points in sorted(repeated, key=lambda each: _widest_swing(each[1]), reverse=True):
        record = points[0][0]
        title = " ".join(filter(None, (record.name, shape_of(record))))
        subtitle = ", ".join(filter(None, (host, device_of(record), _terms(record))))
        x = time_axis("time of the run (UTC)", [point.x for _, point in points])
        y = zero_axis("TFLOP/s", [point.high for _, point in points])
        yield from (Plot(title, subtitle, x, y, series) for series in _series(points))


def _widest_swing(points: list[tuple[Record, Point]]) -> float:
    """The largest ratio between two speeds of one case; 0 if none was timed at two moments."""
    by_case: dict[str, dict[float, float]] = defaultdict(dict)
    for record, point in points:
        by_case[record.case_id][point.x] = point.y
    speeds = (list(history.values()) for history in by_case.values() if len(history) > 1)
    return max((max(each) / min(each) for each in speeds), default=0)


def _speed_bars(title: str, terms: str, records: list[Record], unit: str) -> Iterator[Bars]:
    shapes: dict[str, list[Bar]] = defaultdict(list)
    for record in records:
        _, tflops, low, high, _ = _speed_point(0, record)
        speed = record.gbps if unit == "GB/s" else tflops
        if speed and is_usable(speed):
            bounds = (speed * low / tflops, speed * high / tflops)
            bar = Bar(_kernel_name(record), is_peer(record), speed, *bounds, figure(speed, 3))
            shapes[" ".join(filter(None, (record.name, shape_of(record))))].append(bar)
    groups = [(name, _longest_first(bars)) for name, bars in shapes.items()]
    for start in range(0, len(groups), SHAPES_PER_CHART):
        shown = dict(groups[start : start + SHAPES_PER_CHART])
        x = zero_axis(unit, [bar.high for bars in shown.values() for bar in bars])
        yield Bars(title, terms, x, shown)


def _speed_point(x: float, record: Record) -> Point:
    tflops, ms = record.tflops or 0, time_ms(record) or 0
    low, high = (
        tflops * ms / bound if bound and is_usable(bound) else tflops
        for bound in (record.ci_high_ms, record.ci_low_ms)
    )
    label = f"{label_of(record)}: {figure(tflops, 3)} TFLOP/s, {figure(ms)} ms"
    return Point(x, tflops, min(low, tflops), max(high, tflops), label)


def _series(points: list[tuple[Record, Point]]) -> Iterator[list[Series]]:
    """One series a kernel, in as many charts as it takes."""
    found: dict[str, Series] = {}
    for record, point in sorted(points, key=lambda pair: pair[1].x):
        name = _kernel_name(record)
        found.setdefault(name, Series(name, is_peer(record), [])).points.append(point)
    ordered = sorted(found.values(), key=lambda series: (series.is_peer, series.name))
    for start in range(0, len(ordered), SERIES_PER_CHART):
        yield ordered[start : start + SERIES_PER_CHART]


def _longest_first(bars: list[Bar]) -> list[Bar]:
    return sorted(bars, key=lambda bar: bar.value, reverse=True)


def _has_speed(record: Record) -> bool:
    extents = (record.m, record.n, record.k, record.batch)
    return has_real_time(record) and is_usable(record.tflops) and min(extents) > 0


def _latest(runs: Sequence[Run]) -> list[Record]:
    latest = {(r.case_id, r.device, r.name): r for run in runs for r in run.results}
    return list(filter(_has_speed, latest.values()))


def _kernel_name(record: Record) -> str:
    engine = f" ({record.engine})" if record.engine in (Engine.SIMD, Engine.NATIVE) else ""
    return f"{record.kernel}{engine}" + (" shared USM" if record.usm == "shared" else "")


def _terms(record: Record) -> str:
    return ", ".join(filter(None, terms_of(record).values()))


def _by_terms(records: Iterable[Record]) -> dict[tuple[str, str], list[Record]]:
    groups = defaultdict(list)
    for record in records:
        groups[device_of(record), _terms(record)].append(record)
    return groups


def _by_kernel(records: Iterable[Record]) -> dict[str, list[Record]]:
    groups = defaultdict(list)
    for record in records:
        groups[_kernel_name(record)].append(record)
    return groups
