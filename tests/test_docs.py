"""The manual's examples, run on smaller problems, and its links."""

import contextlib
import dataclasses
import json
import re
import shlex
import shutil
import types
from pathlib import Path

import click
import pytest
from gguf_models import TINY, write_model
from markdown_it import MarkdownIt
from support import ROOT

from jmbench.cli import jmbench as cli
from jmbench.dtypes import WEIGHT_BLOCKS
from jmbench.errors import UnavailableError
from jmbench.problem import Problem
from jmbench.runner.measuring import supervisor
from jmbench.runner.measuring.job_runner import JobRunner
from jmbench.runner.planning import problems, sweep

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
# These compile, download or search for a minute. They have tests of their own, and are only parsed.
SLOW = re.compile(
    r"--kernel-file|--against|sg=|^(tune|emulate|repro|inspect|conform|tiles|peers install)\b"
)
NEEDS_HARDWARE = re.compile(r"--require-matrix|--device (cuda|gpu)|--kernel '?(amx|hopper)")
RESULT_FILES = ("a.json", "b.json", "results/a.json", "history/a.json", "out/new.json")
SHELL_VALUES = {"SLURM_ARRAY_TASK_ID": "1", "SLURM_ARRAY_TASK_COUNT": "8", "file": "resumed.json"}

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def blocks_of(page):
    tokens = MarkdownIt().parse(page.read_text())
    return [(t.info, t.content) for t in tokens if t.type in ("fence", "code_block")]


def commands_in(text):
    text = re.sub(r"\\\n|\n +(?=--)", " ", text)
    text = re.sub(r"\$(\w+)", lambda name: SHELL_VALUES.get(name[1], "x"), text)
    for line in re.findall(r"(?:^[ $]*(?:exec )?|&& )jmbench ([^|&\n]*)", text, re.M):
        yield shlex.split(line, comments=True)


def shrunk(problem):
    if not isinstance(problem, Problem):
        return problem
    is_k_kept = problem.op == "attention"
    k = 256 if problem.weights in WEIGHT_BLOCKS else problem.k if is_k_kept else 40
    extents = {"m": min(problem.m, 20), "n": min(problem.n, 20), "k": k}
    return dataclasses.replace(
        problem, **extents, batch=min(problem.batch, 2), heads=1, kv_heads=None
    )


def run_here(self, job):
    """In place of a worker, so that each kernel is compiled once for all the examples."""
    records = []
    listener = types.SimpleNamespace(
        calling=lambda callee, compiles=False: contextlib.nullcontext(),
        hand_over=lambda wants_more: False,
        finished=lambda index, record: records.append(record),
    )
    quick = dataclasses.replace(job.options, iterations=1, min_time=0.001, no_peak=True)
    ours = [case for case in job.cases if not case.peer]
    JobRunner(dataclasses.replace(job, cases=ours, options=quick), listener).run()
    return records + [case.record("skipped") for case in job.cases if case.peer]


@pytest.fixture
def readers_folder(tmp_path, monkeypatch):
    """The files that the examples speak of."""
    monkeypatch.chdir(tmp_path)
    for name in RESULT_FILES:
        Path(name).parent.mkdir(exist_ok=True)
        shutil.copy(ROOT / "results/reference/simd.json", name)
    Path("shapes.csv").write_text("m,n,k\n8,16,32\n")
    write_model(Path("model.gguf"))
    Path("config.json").write_text(json.dumps(TINY))
    monkeypatch.setattr(supervisor.Supervisor, "run_once", run_here)
    listed = problems.list_problems
    monkeypatch.setattr(sweep, "list_problems", lambda o: [*map(shrunk, listed(o)[:2])])


@each_page
def test_the_examples_run(page, readers_folder):
    names = {}
    for language, text in blocks_of(page):
        if language == "python":
            exec(compile(text, str(page), "exec"), names)
            continue
        for words in commands_in(text):
            line = " ".join(words)
            if SLOW.search(line) or "--resume" in words:
                words = ["run", *words] if words[0].startswith("-") else words
                cli.get_command(click.Context(cli), words[0]).make_context(words[0], words[1:])
                continue
            # Two single iterations may well differ, and peers are left out.
            if words[0] == "compare":
                for name in ("base.json", "new.json"):
                    shutil.copy(ROOT / "results/reference/simd.json", name)
            try:
                assert not cli.main(words, standalone_mode=False), line
            except UnavailableError:
                assert NEEDS_HARDWARE.search(line), line


def test_the_examples_are_found():
    text = "$ jmbench --size 8 \\\n  --bias  # why\nmake\n  jmbench a.json && jmbench 'b c' | tee\n"
    assert list(commands_in(text)) == [["--size", "8", "--bias"], ["a.json"], ["b c"]]


def anchors_of(page):
    titles = re.findall(r"^#+ (.*)", page.read_text(), re.M)
    return {re.sub(r"[^\w\- ]", "", title).lower().replace(" ", "-") for title in titles}


@each_page
def test_links_and_cited_results_exist(page):
    text = page.read_text()
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
        target = page.parent / path if path else page
        assert target.exists() and (not anchor or anchor in anchors_of(target)), (path, anchor)
    for name in re.findall(r"\b(?:amx|h100|simd)[\w-]*\.json", text):
        assert any(ROOT.glob(f"results/reference/{name}")) or any(ROOT.glob(f"jmbench/**/{name}"))


def test_the_readme_shows_real_output(capsys):
    cli.main(["report", str(ROOT / "results/reference/amx-classic.json")], standalone_mode=False)
    assert ("text", capsys.readouterr().out) in blocks_of(ROOT / "README.md")


def test_every_reference_file_is_cited():
    manual = "".join(page.read_text() for page in PAGES)
    names = [path.name for path in (ROOT / "results/reference").iterdir()]
    assert not [name for name in names if f"results/reference/{name})" not in manual]
