from html.parser import HTMLParser

import pytest
from made_up import AWKWARD_NAMES, peer, record, run

from jmbench.reports.html import charts
from jmbench.reports.html.page import render_page
from jmbench.reports.text import printable

PEAKS = {"peak_tflops": 2.0, "peak_gbps": 50.0}


class Page(HTMLParser):
    def __init__(self, runs):
        super().__init__()
        self.tags, self.attributes, self.texts = [], [], []
        self.feed(render_page(runs))

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)
        self.attributes += attrs

    def handle_data(self, data):
        self.texts.append(data)

    @property
    def sections(self):
        return [value[1:] for name, value in self.attributes if name == "href"]


def sweep(day, name=None, **environment):
    records = (
        make(size / ms, size=size, name=name, **PEAKS)
        for size in (512, 1024)
        for make, ms in ((record, 512), (peer, 256))
    )
    return run(*records, day=day, **environment)


def test_a_section_appears_when_there_is_something_to_draw():
    assert Page([run()]).sections == ["results", "environment"]
    assert Page([run(record(engine="emulated"))]).sections == ["results", "environment"]
    assert Page([run(record())]).sections == ["speed", "results", "environment"]
    drawn = Page([sweep(1), sweep(2)]).sections[:4]
    assert drawn == ["speed", "against-peers", "roofline", "history"]


@pytest.mark.parametrize("name", [*AWKWARD_NAMES, '"><img src=x>'])
def test_a_name_stays_text_and_nothing_is_fetched(name):
    fault = record(None, kernel=name, device=name, status="failed", reason=name, reproduce=name)
    page = Page([sweep(1, name, command=name, compiler=name), sweep(2, name), run(fault, day=3)])
    assert printable(name, keep_lines=True) in page.texts
    assert not {"script", "img", "link"}.intersection(page.tags)
    assert "src" not in dict(page.attributes)
    assert "".join(page.texts).replace("\n", "").isprintable()


def test_speed_is_the_latest_with_its_interval():
    (plot,) = charts.speed_charts([run(record(9)), sweep(2)])
    ours, theirs = plot.series
    assert [point.x for point in ours.points] == pytest.approx([512, 1024])
    tflops = 2 * 512**3 / 1e9
    assert ours.points[0][1:4] == pytest.approx((tflops, tflops / 1.01, tflops / 0.99))
    assert theirs.is_peer
    assert plot.x.place(1024) - 0.5 == pytest.approx(0.5 - plot.x.place(512))


def test_kernels_are_ranked_against_the_fastest_peer():
    (chart,) = charts.peer_charts([sweep(1)])
    assert [(bar.name, bar.label) for bar in chart.groups[""]] == [
        ("amx", "2.00x (2)"),
        ("torch", "1.00x (2)"),
    ]


def test_the_roofline_places_a_case_by_its_intensity():
    (plot,) = charts.roofline_charts([run(record(tflops=1.0, gbps=8.0, **PEAKS))])
    assert plot.series[0].points[0][:2] == (125, 1)
    assert plot.roofs[0][:2] == (40, 2)


def test_history_starts_with_what_moved_most():
    runs = [run(record(1), record(ms, size=64), day=day) for day, ms in ((1, 1), (2, 3))]
    assert [plot.title for plot in charts.history_charts(runs)] == ["64x64x64", "512x512x512"]


def test_each_host_has_its_own_history_and_the_rest_say_that_they_are_mixed():
    runs = [run(record(ord(host)), day=day, host=host) for day, host in enumerate("ababcd", 1)]
    found = {
        chart.subtitle.partition(",")[0]: len(chart.series[0].points)
        for chart in charts.history_charts(runs)
    }
    assert found == {"a": 2, "b": 2, "mixed hosts": 2}


def test_other_shapes_than_squares_are_named_bars_in_the_unit_that_bounds_them():
    decode = {"m": 1, "name": "decode"}
    records = (record(gbps=90.0, bound_by="memory", **decode), peer(gbps=30.0, **decode))
    records += (record(size=64, m=8, bound_by="compute"),)
    prefill, by_memory = charts.speed_charts([run(*records)])
    assert (prefill.x.title, list(prefill.groups)) == ("TFLOP/s", ["8x64x64"])
    assert by_memory.x.title == "GB/s"
    assert [bar.value for bar in by_memory.groups["decode 1x512x512"]] == [90, 30]


@pytest.mark.parametrize(("flop_per_byte", "unit"), [(4, "GB/s"), (400, "TFLOP/s")])
def test_without_a_peak_the_intensity_chooses_the_unit(flop_per_byte, unit):
    timed = record(m=1)
    timed = record(m=1, gbps=1000 * timed.tflops / flop_per_byte)
    assert [chart.x.title for chart in charts.speed_charts([run(timed)])] == [unit]


def test_a_kernel_has_one_colour_of_its_own():
    colours = charts.colours_of([run(*(record(kernel=f"k{i}") for i in range(20)), peer())])
    assert len(set(colours.values())) == 21
    page = Page([sweep(1), run(peer(size=64, dtype="int8"), day=2)])
    assert len({value for name, value in page.attributes if name == "style"}) == 2


def test_history_is_labelled_with_the_dates_of_runs():
    (plot,) = charts.history_charts([run(record(day), day=day) for day in (1, 2, 9, 20)])
    assert list(plot.x.ticks.values()) == ["2026-03-01", "2026-03-09", "2026-03-20"]


def test_the_top_gives_each_engine_its_own_figure():
    text = "".join(Page([run(record(4), record(1, kernel="w", engine="native"), peer(2))]).texts)
    assert "0.50xjoint_matrix against torch" in text and "2.00xnative against torch" in text
