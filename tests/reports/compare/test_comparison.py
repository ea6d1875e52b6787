import dataclasses
import statistics

import pytest
from made_up import peer, record, run

from jmbench.errors import InputError
from jmbench.reports.compare.comparison import compare_files, compare_runs
from jmbench.reports.compare.comparison_table import render_comparison
from jmbench.reports.compare.gate import make_gate
from jmbench.reports.frame import to_frame
from jmbench.results import flat_fields, save_run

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


def beside_yardstick(factor=1.0, machine=1.0, name="NumPy 2 on 2 threads"):
    times = [ms * factor / machine for ms in QUIET]
    return record(times, yardstick=name, yardstick_gflops=[100 * machine] * 5)


@pytest.mark.parametrize(
    ("new", "options", "verdict"),
    [
        (beside_yardstick(), {}, "same"),
        (beside_yardstick(machine=0.8), {}, "unsure"),
        (beside_yardstick(1.25, machine=0.8), {}, "slower"),
        (beside_yardstick(1.25, machine=1.15), {}, "slower"),
        (beside_yardstick(1.25, machine=1.25), {}, "unsure"),
        (beside_yardstick(machine=0.8), {"relative_to": "none"}, "slower"),
        (beside_yardstick(machine=0.8, name="NumPy 3 on 2 threads"), {}, "slower"),
        (record(SLOW), {}, "slower"),
    ],
)
def test_a_yardstick_tells_a_slower_machine_from_a_slower_case(new, options, verdict):
    (outcome,) = compare([beside_yardstick()], [new], **options).outcomes
    assert outcome.verdict == verdict
    assert ("the machine's own speed" in (outcome.reason or "")) == (verdict == "unsure")


BUSY = record([1.75 * ms for ms in QUIET], disturbance=0.5, disturbed_by="a CPU quota")


@pytest.mark.parametrize(("base", "new", "side"), [(GOOD, BUSY, "new run"), (BUSY, GOOD, "base")])
def test_a_disturbed_side_is_unsure_with_the_reason(base, new, side):
    comparison = compare([base], [new])
    assert (verdicts(comparison), comparison.exit_status) == (["unsure"], 0)
    reason = f"a CPU quota kept a thread of the {side} off its core 50% of the time"
    assert reason in " ".join(render_comparison(comparison).split())


def test_times_by_two_clocks_are_unsure():
    (outcome,) = compare([record(QUIET, clock="device")], [record(SLOW, clock="host")]).outcomes
    assert outcome.verdict == "unsure" and "by the host's" in outcome.reason


def nights(factors, host=None, first=1):
    """A run for each factor, a minute apart."""
    return [
        run(
            record([factor * ms for ms in QUIET]),
            run_id=f"{host}{night}",
            time=f"2026-03-01T10:{night:02}:00Z",
            host=host,
        )
        for night, factor in enumerate(factors, first)
    ]


def test_a_history_leaves_out_its_disturbed_runs():
    history = [*nights([1] * 3), run(BUSY, day=2)]
    assert verdicts(compare_runs(history, [run(record(SLOW), day=3)])) == ["slower"]


def test_a_history_follows_a_gain():
    *history, new = nights([2] * 30 + [1] * 10 + [1.2])
    assert verdicts(compare_runs(history, [new])) == ["slower"]


@pytest.mark.parametrize(("steady", "caught_from"), [(10, 3), (1, 5)])
def test_a_creep_is_slower_and_stays_so(steady, caught_from):
    runs = nights([1] * steady + [1.03**night for night in range(1, 31)])
    found = [verdicts(compare_runs(runs[:i], [runs[i]]))[0] for i in range(steady, len(runs))]
    assert found[0] != "slower"
    assert set(found[caught_from - 1 :]) == {"slower"}


FLEET = [*nights([1] * 6, "a"), *nights([1.3] * 6, "b"), *nights([1.6] * 6, "c")]


def test_each_host_is_judged_by_its_own_history():
    tonight = [*nights([1.3], "a", 9), *nights([1.3], "b", 9), *nights([1.6], "c", 9)]
    comparison = compare_runs(FLEET, tonight)
    found = [(outcome.host, outcome.verdict) for outcome in comparison.outcomes]
    assert found == [("a", "slower"), ("b", "same"), ("c", "same")]
    assert "Mixed" not in render_comparison(comparison)
    frame = compare_files(to_frame(FLEET), to_frame(tonight[:1]))
    assert (frame["verdict"].item(), frame["ratio"].item()) == ("slower", pytest.approx(1.3))


def test_a_host_with_no_history_is_told_that_its_base_is_mixed():
    text = render_comparison(compare_runs(FLEET, nights([1.3], "d", 9)))
    assert "Mixed hosts: the base is from a, b, c" in text


def test_what_only_another_host_runs_is_not_missing():
    history = [run(GOOD, host="a"), run(GOOD, record(size=64), day=2, host="b")]
    assert verdicts(compare_runs(history, [run(GOOD, day=3, host="a")])) == ["same"]


MOODS = [[1.0, 1.6, 1.1], [2.0, 1.2, 1.9], [1.0, 1.0, 1.4], [1.7, 1.8, 1.7], [1.2, 1.0, 1.1]]


def in_turns(factor, disturbance=0.0):
    rounds = [[factor * ms for ms in process] for process in MOODS]
    medians = list(map(statistics.median, rounds))
    return record(medians, round_medians_ms=rounds, disturbance=disturbance)


@pytest.mark.parametrize(
    ("base", "new", "verdict"),
    [
        (in_turns(1), in_turns(1), "same"),
        (in_turns(1), in_turns(1.1), "slower"),
        (in_turns(1, disturbance=0.4), in_turns(1.1, disturbance=0.42), "slower"),
        (in_turns(1), in_turns(1.1, disturbance=0.4), "unsure"),
    ],
)
def test_taking_turns_cancels_what_both_sides_met(base, new, verdict):
    both = run(dataclasses.replace(new, base=flat_fields(base)))
    frame = compare_files(to_frame([both]))
    assert (frame["verdict"].item(), frame["basis"].item()) == (verdict, "paired")
    assert frame["ratio"].item() == pytest.approx(new.ms_per_iteration / base.ms_per_iteration)


def test_a_run_with_a_base_of_its_own_is_not_paired_with_any_other():
    new = dataclasses.replace(in_turns(1.1), base=flat_fields(in_turns(1)))
    assert compare([in_turns(1.01)], [new]).outcomes[0].basis == "median"
    with pytest.raises(InputError, match="needs BASE and NEW"):
        compare_files(to_frame([run(GOOD)]))
