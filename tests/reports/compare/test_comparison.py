import random
import statistics
from collections import Counter

import pytest
from made_up import peer, record, run

from jmbench.errors import InputError
from jmbench.reports.compare.comparison import compare_files, compare_runs
from jmbench.reports.compare.comparison_table import render_comparison
from jmbench.reports.compare.gate import make_gate
from jmbench.reports.frame import to_frame
from jmbench.results import save_run

QUIET = [1.0, 1.01, 0.99, 1.005, 0.995]
SLOW = [ms * 1.25 for ms in QUIET]
GOOD = record(QUIET)
CRASHED = record(None, status="crashed", reason="SIGSEGV", reproduce="jmbench --size 512")
SKIPPED = record(None, status="skipped", reason="no kernel")


def compare(base, new, **options):
    return compare_runs([run(*base)], [run(*new, day=2)], **options)


def verdicts(comparison):
    return [outcome.verdict for outcome in comparison.outcomes]


@pytest.mark.parametrize(
    ("base", "new", "verdict", "status"),
    [
        (GOOD, GOOD, "same", 0),
        (GOOD, record(SLOW), "slower", 1),
        (record(SLOW), GOOD, "faster", 0),
        (record(1), record(1.25), "unsure", 0),
        (GOOD, record(None, status="failed"), "wrong", 1),
        (GOOD, CRASHED, "crash", 1),
        (GOOD, record(None, status="timeout"), "crash", 1),
        (GOOD, SKIPPED, "missing", 1),
        (GOOD, record(QUIET, kernel="avx", engine="simd"), "downgraded", 1),
        (GOOD, record(QUIET, kernel="pvc", engine="emulated"), "downgraded", 1),
        (record(QUIET, kernel="avx", engine="simd"), GOOD, "same", 0),
        (GOOD, record(SLOW, kernel="amx2"), "slower", 1),
        (GOOD, record(SLOW, device_id="opencl:cpu:1"), "slower", 1),
        (CRASHED, CRASHED, "crash", 0),
        (CRASHED, GOOD, "fixed", 0),
        (SKIPPED, GOOD, "new", 0),
        (SKIPPED, SKIPPED, "skipped", 0),
        (GOOD, record(None), "untimed", 0),
        (record(QUIET, engine="emulated"), record(SLOW, engine="emulated"), "untimed", 0),
    ],
)
def test_verdict_and_exit_status(base, new, verdict, status):
    comparison = compare([base], [new])
    assert (verdicts(comparison), comparison.exit_status) == ([verdict], status)
    assert verdict in render_comparison(comparison)


def test_a_peer_never_stands_in_for_a_kernel():
    assert verdicts(compare([GOOD], [peer(QUIET)])) == ["new", "missing"]


def test_renamed_kernels_pair_by_tile():
    base = [record(QUIET, kernel="a", tile="8x16"), record(SLOW, kernel="b", tile="32x64")]
    new = [record(QUIET, kernel="d", tile="32x64"), record(SLOW, kernel="c", tile="8x16")]
    changes = [outcome.changes for outcome in compare(base, new).outcomes]
    assert changes == ["kernel b -> d", "kernel a -> c"]


def test_fail_on_narrows_but_a_downgrade_does_not_hide_a_slow_down():
    gate = make_gate("Slower, wrong", None)
    assert compare([GOOD], [CRASHED], gate=gate).exit_status == 0
    assert compare([GOOD], [record(QUIET, engine="simd")], gate=gate).exit_status == 0
    assert compare([GOOD], [record(SLOW, engine="simd")], gate=gate).exit_status == 1
    with pytest.raises(InputError, match="'slow' is not a valid"):
        make_gate("slow", None)


def test_known_faults_are_excused_and_stale_ones_pointed_out(tmp_path):
    known = tmp_path / "known.txt"
    known.write_bytes(b"\xef\xbb\xbf# Known\r\n\r\n*-512X512X512-*/amx  # driver\r\nold_kernel\r\n")
    gate = make_gate(None, known)
    comparison = compare([GOOD], [CRASHED], gate=gate)
    assert comparison.exit_status == 0
    assert "crash (expected)" in render_comparison(comparison)
    assert "nothing is wrong with: old_kernel\n" in render_comparison(comparison)
    assert compare([GOOD, record(size=64)], [CRASHED], gate=gate).exit_status == 1


def test_different_models_are_refused_unless_allowed():
    other = record(SLOW, device="H100", device_id="cuda:0")
    with pytest.raises(InputError, match="Xeon and the new run on H100"):
        compare([GOOD], [other])
    assert verdicts(compare([GOOD], [other], allow_different_devices=True)) == ["slower"]
    assert verdicts(compare([GOOD, other], [GOOD])) == ["same", "missing"]


def test_a_history_gives_only_its_runs_on_the_same_model():
    history = [run(GOOD), run(record(0.1, device="EPYC"), day=2)]
    assert verdicts(compare_runs(history, [run(GOOD, day=3)])) == ["same"]


def test_a_history_forgets_dropped_cases_but_shards_do_not():
    small, new = record(QUIET, size=64), [run(GOOD, day=3)]
    assert verdicts(compare_runs([run(GOOD, day=2), run(GOOD, small)], new)) == ["same"]
    assert verdicts(compare_runs([run(small), run(GOOD, day=2)], new)) == ["same", "missing"]
    renamed = [run(record(QUIET, kernel="old")), run(GOOD, day=2)]
    assert verdicts(compare_runs(renamed, new)) == ["same"]


def test_a_run_saved_into_the_history_is_not_its_own_base():
    new = run(CRASHED, day=2)
    assert compare_runs([run(GOOD), new], [new]).exit_status == 1


def test_a_fault_in_any_new_run_counts():
    assert verdicts(compare_runs([run(GOOD)], [run(CRASHED, day=2), run(GOOD, day=3)])) == ["crash"]


@pytest.mark.parametrize(("factor", "verdict"), [(1, "same"), (1.25, "slower")])
def test_a_peer_cancels_what_the_machine_did_to_both(factor, verdict):
    moods = [1.3, 1.8, 1.25, 1.5, 2.1]
    new = [record([factor * ms for ms in moods]), peer([2 * ms for ms in moods])]
    comparison = compare([GOOD, peer([2 * ms for ms in QUIET])], new, relative_to="torch")
    assert verdicts(comparison) == [verdict, "control"]
    assert comparison.outcomes[0].ratio == pytest.approx(factor)
    with pytest.raises(InputError, match="run both with --peers"):
        compare([GOOD], new, relative_to="torch")


def test_what_changed_is_shown():
    def side(driver, blocking, day):
        devices = [{"id": "cuda:0", "driver": driver}]
        return [run(record(blocking=blocking), day=day, devices=devices, command=f"c{day}")]

    comparison = compare_runs(side("570", "2x2", 1), side("580", "4x1", 2))
    assert comparison.differences == [("devices.cuda:0.driver", "570", "580")]
    assert "blocking 2x2 -> 4x1" in render_comparison(comparison)


def test_files_and_frames_give_the_same_frame(tmp_path):
    base, new = run(GOOD), run(record(SLOW), day=2)
    save_run(base, tmp_path / "base.json")
    save_run(new, tmp_path / "new.json")
    frame = compare_files(tmp_path / "base.json", [str(tmp_path / "new.json")])
    assert (frame["verdict"].item(), frame["ratio"].item()) == ("slower", pytest.approx(1.25))
    assert frame.equals(compare_files(to_frame([base]), to_frame([new])))


def busy_record(rng, factor=1.0, load=2.0, processes=5):
    """Other work slows all but a few samples, by an amount that differs from process to process."""

    def sample(level):
        slowed = 1 if rng.random() < 0.05 else 1 + level * rng.uniform(0.2, 1.8)
        return factor * rng.uniform(1, 1.05) * slowed

    levels = [load * rng.lognormvariate(0, 0.5) for _ in range(processes)]
    samples = [[sample(level) for _ in range(100)] for level in levels]
    pooled = [ms for process in samples for ms in process]
    return record([statistics.median(process) for process in samples], samples_ms=pooled)


def busy_verdicts(base, new):
    rng = random.Random(4)
    pairs = (([busy_record(rng, **base)], [busy_record(rng, **new)]) for _ in range(100))
    return Counter(verdicts(compare(*pair))[0] for pair in pairs)


def test_on_a_busy_machine_the_fastest_samples_show_a_slow_down():
    assert busy_verdicts({}, {"factor": 1.25})["slower"] >= 90
    assert busy_verdicts({}, {})["slower"] == 0
    rng = random.Random(5)
    comparison = compare([busy_record(rng)], [busy_record(rng, factor=1.25)])
    assert comparison.outcomes[0].ratio == pytest.approx(1.25, rel=0.01)
    assert "the fastest samples are compared" in render_comparison(comparison)


def test_medians_that_grow_over_the_same_fastest_sample_are_unsure():
    assert busy_verdicts({"load": 0.1}, {"load": 5}) == {"unsure": 100}


@pytest.mark.parametrize(("step", "verdict"), [(0.002, "slower"), (0.05, "unsure")])
def test_a_fastest_sample_counts_only_if_others_come_close(step, verdict):
    samples = [1.3 + step * rank for rank in range(10)] + [5.0] * 90
    new = record([5 * ms for ms in QUIET], samples_ms=samples)
    assert verdicts(compare([busy_record(random.Random(6))], [new])) == [verdict]


def test_one_busy_process_a_side_is_still_unsure():
    assert busy_verdicts({"processes": 1}, {"processes": 1, "factor": 1.25}) == {"unsure": 100}


def beside_yardstick(factor=1.0, machine=1.0, name="NumPy 2 on 2 threads"):
    times = [ms * factor / machine for ms in QUIET]
    return record(times, yardstick=name, yardstick_gflops=[100 * machine] * 5)


@pytest.mark.parametrize(
    ("new", "options", "basis", "verdict"),
    [
        (beside_yardstick(), {}, "yardstick", "same"),
        (beside_yardstick(machine=0.8), {}, "yardstick", "unsure"),
        (beside_yardstick(1.25, machine=0.8), {}, "yardstick", "slower"),
        (beside_yardstick(1.25, machine=1.15), {}, "yardstick", "slower"),
        (beside_yardstick(1.25, machine=1.25), {}, "yardstick", "unsure"),
        (beside_yardstick(machine=0.8), {"relative_to": "none"}, "median", "slower"),
        (beside_yardstick(machine=0.8, name="NumPy 3 on 2 threads"), {}, "median", "slower"),
        (record(SLOW), {}, "median", "slower"),
    ],
)
def test_a_yardstick_tells_a_slower_machine_from_a_slower_case(new, options, basis, verdict):
    (outcome,) = compare([beside_yardstick()], [new], **options).outcomes
    assert (outcome.basis, outcome.verdict) == (basis, verdict)
