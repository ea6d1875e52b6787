"""Two jmbenches taking turns. No test here rests on a time."""

import json
import os
import shlex
import sys

import pytest
from made_up import peer, record, run
from support import COMMAND, run_cli

from jmbench.cli._against import table_and_status
from jmbench.errors import InputError, UnavailableError
from jmbench.results import flat_fields
from jmbench.runner import link
from jmbench.runner.against import Leading, _with_bases
from jmbench.runner.case import Job
from jmbench.runner.link import OtherJmbench
from jmbench.runner.measuring.supervisor import Supervisor
from jmbench.runner.options import Options

HELLO = "print('a banner'); print('jmbench-turns [\"hello\", 1]', flush=True)\n"


def python(code):
    return shlex.join([sys.executable, "-c", code])


def test_both_sides_run_the_same_rounds_in_fresh_processes(tmp_path):
    other = shlex.join(["env", "JMBENCH_HOST=other side", *COMMAND])
    terms = ["--size", 8, "--device", "cpu", "--repeat", 2, "--iterations", 6, "--min-time", 0.01]
    variables = os.environ | {"JMBENCH_HOST": "this"}
    result = run_cli(*terms, "--against", other, "--json", "a.json", cwd=tmp_path, env=variables)
    document = json.loads((tmp_path / "a.json").read_text())
    environment, (ours,) = document["environment"], document["results"]
    assert (environment["host"], environment["base"]["host"]) == ("this", "other side")
    for side in (ours, ours["base"]):
        assert (side["status"], list(map(len, side["round_medians_ms"]))) == ("passed", [6, 6])
    again = run_cli("compare", "a.json", "--json", cwd=tmp_path)
    (case,) = json.loads(again.stdout)["cases"]
    assert (case["basis"], case["new_processes"]) == ("paired", 2)
    assert result.returncode == again.returncode == (case["verdict"] == "slower")
    assert f"{case['ratio']:.3f}" in result.stdout


@pytest.mark.parametrize(("factor", "status"), [(0.9, 0), (1, 0), (1.1, 1)])
def test_the_status_is_1_if_this_side_is_slower(factor, status):
    base = record([1.0, 2.0], round_medians_ms=[[1.0], [2.0]])
    rounds = [[factor], [2.0 * factor]]
    ours = record([factor, 2.0 * factor], round_medians_ms=rounds, base=flat_fields(base))
    assert table_and_status(run(ours, base={"host": None}))[1] == status


def test_a_fault_of_the_other_side_is_shown_but_is_no_regression():
    base = record(None, status="crashed", reason="SIGSEGV")
    text, status = table_and_status(run(record(base=flat_fields(base)), base={"host": None}))
    assert status == 0 and "crashed in the base: SIGSEGV" in text


class Scripted:
    """The other side, as a list of what it says."""

    def __init__(self, *wishes):
        self.answers, self.sent = [*(("waiting", w) for w in wishes), ("done", [])], []

    def send(self, kind, content):
        self.sent.append(content)

    def receive(self):
        return self.answers.pop(0)


@pytest.mark.parametrize(
    ("ours", "theirs", "rounds"),
    [
        ([1, 0, 0, 1, 0], [1, 1, 0, 1, 0], [1, 1, 0, 1, 0]),  # two processes each
        ([], [1, 1, 0], [1, 1, 0]),  # this side failed its check
        ([1, 1, 1, 0], [1], [1]),  # the other crashed in its first turn
    ],
)
def test_neither_side_is_left_waiting(ours, theirs, rounds, monkeypatch):
    def hand_over_only(self, job):
        for wish in ours:
            self.hand_over(wish)
        return []

    monkeypatch.setattr(Supervisor, "run", hand_over_only)
    other = Scripted(*theirs)
    assert not list(Leading(other).run(Job([], Options())))
    assert (other.sent[1:], other.answers) == (rounds, [])


def test_a_new_default_kernel_meets_the_old_one_and_never_a_peer():
    theirs = [flat_fields(each) for each in (peer(), record(kernel="old"), record(kernel="kept"))]
    ours = [record(kernel="new"), record(kernel="kept"), peer(kernel="numpy")]
    bases = [each.base and each.base["kernel"] for each in _with_bases(ours, theirs)]
    assert bases == ["old", "kept", None]


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("no-such-program", "cannot be started: No such file"),
        ("'unclosed", "cannot be started: No closing quotation"),
        ("true", "not a jmbench, or is too old for this: it gave no answer"),
        (python("exit('jmbench: No such command')"), "it said 'jmbench: No such command'"),
        (python(HELLO.replace("1]", "99]")), "it speaks another protocol"),
    ],
)
def test_what_is_not_a_jmbench_or_is_too_old_is_refused_in_one_line(command, words):
    with pytest.raises(InputError, match=words) as refusal:
        OtherJmbench(command, 300)
    assert "\n" not in str(refusal.value)


def test_a_command_that_never_answers_is_refused():
    with pytest.raises(InputError, match="it gave no answer"):
        OtherJmbench(python("import time; time.sleep(600)"), 0.2)


def test_the_other_side_does_not_inherit_this_ones_runtime(monkeypatch):
    monkeypatch.setenv("OCL_ICD_FILENAMES", "set by this side's runtime")
    monkeypatch.setattr(link, "_users_values", {"SYCL_CPU_PLACES": "cores"})
    tell = "import os; exit(f\"{os.getenv('OCL_ICD_FILENAMES')} {os.getenv('SYCL_CPU_PLACES')}\")"
    other = OtherJmbench(python(HELLO + tell), 300)
    with pytest.raises(UnavailableError, match="ended early: it said 'None cores'"):
        other.receive()
    other.close()
