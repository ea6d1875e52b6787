"""Help, the version, and suggestions for what is misspelt."""

import click
import pytest
from click.testing import CliRunner

import jmbench
from jmbench.backends import runtime
from jmbench.backends.installed import build_info, catalogue_document
from jmbench.cli import GROUPS
from jmbench.cli import jmbench as cli
from jmbench.errors import UnavailableError


def printed(*words):
    result = CliRunner().invoke(cli, words, terminal_width=80, catch_exceptions=False)
    assert result.exit_code == 0
    return result.output


def test_help_has_every_command_once_and_fits_80_columns(monkeypatch):
    monkeypatch.setitem(GROUPS, "Commands that read results", ("report", "compare"))
    lines = printed("--help").splitlines()
    assert max(map(len, lines)) <= 80
    firsts = [line.split()[0] for line in lines if line[:2] == "  " and line[2] != " "]
    for name in cli.list_commands(click.Context(cli)):
        assert firsts.count(name) == (name != "take-turns")


def test_the_options_of_run_are_in_sections():
    sections = {text.partition(":")[0]: text for text in printed("run", "-h").split("\n\n")}
    assert "--emulate" in sections["What runs them, and where"]
    assert "--save-wrong" in sections["Where the results go"]


@pytest.mark.parametrize("words", [["--help"], ["run", "--help"]])
def test_the_examples_in_help_can_be_typed(words):
    examples = printed(*words).partition("Examples:\n")[2].partition("\n\n")[0].splitlines()
    assert examples
    for example in examples:
        _, name, *rest = example.partition("#")[0].split()
        name, rest = ("run", [name, *rest]) if name.startswith("-") else (name, rest)
        cli.get_command(click.Context(cli), name).make_context(name, rest)


def test_the_version_has_the_commit_the_compiler_and_the_runtime(monkeypatch):
    monkeypatch.setitem(catalogue_document(), "commit", "0123abc")
    first, *lines = printed("--version").splitlines()
    facts = dict(line.split(maxsplit=1) for line in lines)
    assert first == f"jmbench, version {jmbench.__version__}"
    assert (facts["commit"], facts["compiler"]) == ("0123abc", build_info()["version"])
    assert "/libsycl.so" in facts["runtime"]

    def fail():
        raise UnavailableError("it does not fit")

    monkeypatch.setattr(runtime, "dpctl", fail)
    assert "none: it does not fit" in printed("--version")


@pytest.mark.parametrize(
    ("line", "meant"),
    [
        ("comapre a b", "compare"),
        ("2048", "--size 2048"),
        ("8x8x8", "--shape 8x8x8"),
        ("--dtype bf61", "bf16"),
        ("--emulate PCV", "pvc"),
        ("--device cpu --kernel simd_skiny", "simd_skinny"),
        ("zebra", None),
        ("--suite zebra", None),
    ],
)
def test_a_misspelt_name_gets_a_suggestion(line, meant):
    with pytest.raises(jmbench.InputError) as caught:
        printed(*line.split())
    suggested = str(caught.value).partition("(did you mean ")[2].partition("?)")[0]
    assert suggested == (meant or "")


def test_a_misspelt_keyword_gets_one_too():
    with pytest.raises(jmbench.InputError, match=r"did you mean min_time\?"):
        jmbench.run(min_tme=1)
