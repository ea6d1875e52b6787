"""What the first release promised. Additions pass; a removal, a rename or a new default does not.

The data beside this file came from the released code, and is never rewritten.
"""

import inspect
import json
import os
from pathlib import Path

import click
import pytest
from support import run_cli

import jmbench
from jmbench.cli import jmbench as command_line

RELEASED = Path(__file__).parent
INTERFACE = json.loads((RELEASED / "interface-1.json").read_text())
RESULTS = RELEASED / "results-1.json"
STARTER = RELEASED / "starter-1.cpp"


def command_named(name):
    command = command_line
    for word in name.split()[1:]:
        command = command.get_command(click.Context(command), word)
        assert command, f"there is no command {name}"
    return command


def usage_of(parameter):
    """How a flag or an argument may be typed, in the words of interface-1.json."""
    facts = parameter.to_info_dict()
    is_switch = facts.get("is_flag", False)
    traits = {
        "switch": is_switch,
        "value": not is_switch,
        "bare": not is_switch and facts.get("flag_value") == "-",
        "repeats": facts["multiple"] or facts["nargs"] == -1,
        "optional": not facts["required"],
        f"default={facts['default']}": facts["default"] not in (None, False),
    }
    return {trait for trait, holds in traits.items() if holds}


@pytest.mark.parametrize("name", INTERFACE["commands"])
def test_a_command_takes_its_flags_and_arguments(name):
    released, parameters = INTERFACE["commands"][name], command_named(name).params
    options = [each for each in parameters if isinstance(each, click.Option)]
    flags = {spelling: option for option in options for spelling in option.opts}
    for spelling, usage in released["flags"].items():
        assert set(usage.split()) <= usage_of(flags[spelling]), spelling
    assert {spelling for spelling in flags if flags[spelling].required} <= released["flags"].keys()

    arguments = [each for each in parameters if isinstance(each, click.Argument)]
    count = len(released["arguments"])
    for (label, usage), argument in zip(released["arguments"], arguments[:count], strict=True):
        assert argument.name == label
        assert set(usage.split()) <= usage_of(argument), label
    assert not any(argument.required for argument in arguments[count:])


@pytest.mark.parametrize(
    ("status", "arguments"),
    [
        (0, ["--size", 8, "--device", "cpu", "--check-only", "--no-save"]),
        (0, ["run", "--list"]),
        (0, ["compare", RESULTS, RESULTS]),
        (1, ["compare", RESULTS, "wrong.json"]),
        (2, ["--no-such-flag"]),
        (2, ["report", "missing.json"]),
        (3, ["--device", "cuda:99", "--no-save"]),
    ],
)
def test_exit_statuses(status, arguments, tmp_path):
    (tmp_path / "wrong.json").write_text(RESULTS.read_text().replace('"passed"', '"failed"'))
    result = run_cli(*arguments, cwd=tmp_path)
    assert result.returncode == status, result.stderr
    assert "Traceback" not in result.stderr


@pytest.mark.parametrize("name", INTERFACE["functions"])
def test_a_function_takes_its_arguments_in_their_order(name):
    signature = inspect.signature(getattr(jmbench, name))
    today = {key: each.replace(annotation=each.empty) for key, each in signature.parameters.items()}
    released = INTERFACE["functions"][name]
    positional = [each for each in today.values() if each.kind <= each.VAR_POSITIONAL]
    count = len(released["positional"])
    for now, then in zip(positional[:count], released["positional"], strict=True):
        # One that was required may gain a default.
        assert then in (str(now), str(now.replace(default=now.empty)))
    assert all(each.kind != each.POSITIONAL_ONLY for each in positional)
    assert set(released["keyword_only"]) <= {str(each) for each in today.values()}
    # Fails if a parameter without a default has been added.
    signature.bind(*(text for text in released["positional"] if "=" not in text))


@pytest.mark.parametrize("name", INTERFACE["exceptions"])
def test_an_exception_keeps_its_bases_and_its_status(name):
    error, released = getattr(jmbench, name), INTERFACE["exceptions"][name]
    assert set(released["bases"]) <= {base.__name__ for base in error.__mro__}
    assert error.exit_status == released["exit_status"]


def test_run_takes_its_keywords_and_keeps_their_defaults(capsys):
    listing = {"list": True, "json": "-"}
    spelt_out = jmbench.run(**INTERFACE["run_keywords"] | listing)
    # A result file keeps only the options that differ from their defaults.
    assert json.loads(capsys.readouterr().out)["environment"]["options"] == {}
    assert list(spelt_out.case_id) == list(jmbench.run(**listing).case_id)
    assert spelt_out.case_id[0].startswith("gemm-2048x2048x2048-bf16-fp32-nn-gelu/")


def test_compare_takes_its_keywords():
    spelt_out = jmbench.compare(RESULTS, RESULTS, **INTERFACE["compare_keywords"])
    assert spelt_out.equals(jmbench.compare(RESULTS, RESULTS))


@pytest.mark.parametrize(
    ("name", "frame"),
    [
        ("results", lambda: jmbench.run(size=8, device="cpu", check_only=True)),
        ("results", lambda: jmbench.load(RESULTS)),
        ("comparison", lambda: jmbench.compare(RESULTS, RESULTS)),
        ("devices", lambda: jmbench.devices()),
    ],
    ids=["run", "load", "compare", "devices"],
)
def test_a_frame_keeps_its_columns(name, frame):
    assert set(INTERFACE["columns"][name]) <= set(frame().columns)


def test_the_peers_keep_their_names():
    rows = json.loads(run_cli("peers", "--json").stdout)["peers"]
    assert set(INTERFACE["peers"]) <= {row["name"] for row in rows}


def test_the_public_headers_keep_their_paths():
    source = RELEASED.parents[1] / "sycl_src"
    assert [name for name in INTERFACE["headers"] if not (source / name).is_file()] == []


def test_the_starter_still_passes(tmp_path):
    case = ["--shape", "45x70x99", "--bias", "--device", "cpu", "--emulate", "pvc", "--check-only"]
    own_cache = os.environ | {"XDG_CACHE_HOME": str(tmp_path)}
    result = run_cli("--kernel-file", STARTER, *case, "--json", "-", env=own_cache)
    assert result.returncode == 0, result.stderr
    (row,) = json.loads(result.stdout)["results"]
    assert (row["kernel"], row["engine"], row["status"]) == ("my_gemm", "emulated", "passed")


def test_the_starter_still_compiles_to_matrix_instructions():
    result = run_cli("inspect", "--kernel-file", STARTER, "--family", "pvc", "--json")
    if result.returncode == 3 and "make inspect-tools" in result.stderr:
        pytest.skip("needs ocloc: make inspect-tools")
    assert result.returncode == 0, result.stderr
    (row,) = json.loads(result.stdout)["kernels"]
    assert (row["kernel"], row["status"]) == ("my_gemm", "passed")
    assert row["matrix_instructions"] > 0
