"""Files in the first release's formats. They are never rewritten: a new format adds its own."""

import dataclasses
import json
from pathlib import Path

from support import target_of

from jmbench.kernels.selection import choose
from jmbench.kernels.target import Target
from jmbench.kernels.tuning import Tuning
from jmbench.problem import Problem
from jmbench.results import dumps, load_run

RELEASED = Path(__file__).parent


def test_results_open_whole_and_pair_with_todays():
    path = RELEASED / "results-1.json"
    then, now = json.loads(path.read_text()), json.loads(dumps(load_run(path)))
    assert then["environment"].items() <= now["environment"].items()
    for old, new in zip(then["results"], now["results"], strict=True):
        assert old.items() <= new.items()
        assert old["case_id"].startswith(f"{Problem(2048, 2048, 2048).key}/")


def test_a_tuning_still_applies_to_its_own_problems_alone(monkeypatch):
    path = RELEASED / "tuning-1.json"
    monkeypatch.setenv("JMBENCH_TUNING", str(path))
    (entry,) = json.loads(path.read_text())["entries"]
    named = {"name": entry["device"], "driver": entry["driver"]}
    target = Target(dataclasses.replace(target_of().device, **named))
    plain, low_bit = (Problem(2048, 2048, 2048, weights=weights) for weights in (None, "q4_0"))
    choice = choose(plain, target, tuning=Tuning())[0]
    assert (choice.kernel.name, choice.preferred) == (entry["kernel"], entry["blocking"])
    assert not choose(low_bit, target, tuning=Tuning())[0].tuned
